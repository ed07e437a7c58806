name: SQLCheckOperator
description: Fails if a query returns no row, or if any value in its first row is false, zero, null or empty.
module: airflow.providers.common.sql.operators.sql.SQLCheckOperator
replaces:
  - airflow.operators.sql.SQLCheckOperator
  - airflow.operators.check_operator.CheckOperator
tested: run
schema:
  type: object
  required: [sql]
  properties:
    sql:
      description: The query, or a `.sql` file beside the DAG.
      type: string
      minLength: 2
    parameters:
      description: Values that the database driver binds to placeholders in the SQL.
      type: [object, array]
    retry_on_failure:
      description: With `false`, a failed check is not retried.
      type: boolean
    conn_id:
      description: The database's connection.
      type: string
connections: [conn_id]
templated: [sql]
files: {sql: .sql}
example:
  sql: select count(*) > 0, min(amount) >= 0 from sales where day = '{{ ds }}'
