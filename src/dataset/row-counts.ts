/**
 * The row counts of a commit. The output had `updated + deleted + unchanged` rows before it, and has `inserted + updated + unchanged`
 * after.
 */
export interface RowCounts {
  /** The number of rows that the commit added. */
  inserted: number
  /** The number of existing rows that the commit changed in place. */
  updated: number
  /** The number of existing rows that the commit removed, by replacing the output or some partitions. */
  deleted: number
  /** The number of existing rows that the commit left unchanged. */
  unchanged: number
}
