"""What secret_scan.py knows about credentials: their shapes, the names they go by, and what only resembles them."""
