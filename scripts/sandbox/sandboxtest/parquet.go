package sandboxtest

import (
	"database/sql"
	"os"
	"path/filepath"
	"sync"

	"firn/scripts/sandbox/dialect"
)

var parquetWriter = sync.OnceValues(func() (*sql.DB, error) {
	return sql.Open("duckdb", "?autoinstall_known_extensions=false&autoload_known_extensions=false&threads=1")
})

// Parquet returns a file that holds the result of a query, which is in DuckDB's SQL.
func (a *Account) Parquet(query string) string {
	a.T.Helper()
	db, err := parquetWriter()
	a.Must(err)
	path := filepath.Join(a.T.TempDir(), "rows.parquet")
	_, err = db.ExecContext(a.T.Context(), "COPY ("+query+") TO "+dialect.Literal(path))
	a.Must(err)
	file, err := os.ReadFile(path)
	a.Must(err)
	return string(file)
}
