export interface Progress {
  /**
   * The current pass over the input: `scan` infers column types, `convert` writes Parquet, and `redo` converts again because a column's
   * type changed after rows were written. Each pass starts at the beginning of the input.
   */
  phase: 'scan' | 'convert' | 'redo'
  /** The input bytes read so far, before decompression and decoding. */
  bytes: number
  totalBytes: number | undefined
  rows: number
}
