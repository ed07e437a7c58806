name: SqlOperator
description: Runs SQL on one of the team's databases. Its output is the rows that the SQL returns.
module: airflow.providers.common.sql.operators.sql.SQLExecuteQueryOperator
replaces:
  - airflow.providers.postgres.operators.postgres.PostgresOperator
  - airflow.providers.mysql.operators.mysql.MySqlOperator
  - airflow.providers.sqlite.operators.sqlite.SqliteOperator
  - airflow.operators.postgres_operator.PostgresOperator
  - airflow.operators.mysql_operator.MySqlOperator
  - airflow.operators.sqlite_operator.SqliteOperator
tested: run
schema:
  type: object
  required: [sql]
  properties:
    sql:
      description: A statement, a `.sql` file beside the DAG, or a list of these.
      type: [string, array]
      minLength: 2
      minItems: 1
      items: {type: string, minLength: 2}
    parameters:
      description: Values that the database driver binds to placeholders in the SQL.
      type: [object, array]
    autocommit:
      description: Commit after each statement. With `false`, all the statements are one transaction.
      type: boolean
    split_statements:
      description: Send the statements of one text one at a time. SQLite needs this.
      type: boolean
    conn_id:
      description: The database's connection.
      type: string
default_params: {autocommit: true}
connections: [conn_id]
templated: [sql, parameters]
files: {sql: .sql}
example:
  sql: delete from sales where day = '{{ ds }}'
