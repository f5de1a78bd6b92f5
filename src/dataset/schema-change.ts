/** A column that an append added to an existing dataset, or whose type it changed. */
export interface SchemaChange {
  column: string
  /** The name of the column's type before the schema change, or null for a new column. */
  from: string | null
  to: string
}
