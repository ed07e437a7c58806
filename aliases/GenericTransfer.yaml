name: GenericTransfer
description: >-
  Copies a query's rows into a table of another database, all or nothing. The rows must fit in the worker's memory.
  Its output is their number.
module: dagspec.operators.sql_copy.SqlCopyOperator
replaces:
  - airflow.providers.common.sql.operators.generic_transfer.GenericTransfer
  - airflow.operators.generic_transfer.GenericTransfer
tested: run
schema:
  type: object
  required: [sql, destination_table]
  properties:
    sql:
      description: The query to run on the source, or a `.sql` file beside the DAG.
      type: string
      minLength: 2
    destination_table:
      description: The table to fill, as `schema.table`. Names are quoted, so case matters.
      type: string
      minLength: 1
    columns:
      description: The table's columns, in the query's order. By default, all of them in the table's order.
      type: array
      items: {type: string, minLength: 1}
    preoperator:
      description: Statements or `.sql` files to run first, in the same transaction, such as a delete that makes a rerun safe.
      type: array
      items: {type: string, minLength: 2}
    source_conn_id:
      description: The connection to read from.
      type: string
    destination_conn_id:
      description: The connection to write to.
      type: string
connections: [source_conn_id, destination_conn_id]
templated: [sql, destination_table, preoperator]
files: {sql: .sql, preoperator: .sql}
example:
  sql: select id, day, amount from orders where day = '{{ ds }}'
  destination_table: staging.orders
  preoperator: delete from staging.orders where day = '{{ ds }}'
