// Reads {"columns": "(name:type, ...)", "queries": [...]} on stdin. For each query, prints the errors that
// Microsoft's analyser finds when the table `default` has those columns, and the columns of its result.
for (const file of ["bridge.min", "Kusto.Language.Bridge.min"]) {
  require(`@kusto/language-service-next/${file}`);
}
const { GlobalState, KustoCode, Symbols } = Kusto.Language;
const { columns, queries } = JSON.parse(require("fs").readFileSync(0, "utf8"));
const table = Symbols.TableSymbol.From(columns).WithName("default");
const state = GlobalState.Default.WithDatabase(new Symbols.DatabaseSymbol.ctor("telemetry", [table]));

function* each(collection) {
  for (let n = 0; n < (collection?.Count ?? 0); n++) yield collection.getItem(n);
}

function analyse(query) {
  const code = KustoCode.ParseAndAnalyze(query, state);
  return {
    errors: [...each(code.GetDiagnostics())].filter((found) => found.Severity === "Error").map((found) => found.Message),
    columns: [...each(code.ResultType?.Columns)].map((column) => [column.Name, column.Type.Name]),
  };
}

process.stdout.write(JSON.stringify(queries.map(analyse)));
