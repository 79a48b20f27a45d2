# One set of queries serves both databases. sqlc checks them against PostgreSQL
# only, so the store's tests run on SQLite and PostgreSQL alike.
version: "2"
sql:
  - engine: postgresql
    schema: internal/platform/store/migrations
    queries: internal/platform/store/query
    gen:
      go:
        package: query
        out: internal/platform/store/query
        sql_package: database/sql
        emit_prepared_queries: true
        omit_sqlc_version: true
        query_parameter_limit: 1
        initialisms: [id, url]
