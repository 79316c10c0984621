"""How the server extends itself: saved queries, discovery, query packs, the catalog and Discord."""
