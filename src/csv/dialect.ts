/** The syntax, header position and encoding of a delimited text file. */
export interface Dialect {
  /** The field separator. Empty if every line is a single value. */
  delimiter: string
  /** The quote character, or two characters if a field may use either. Empty if no field is quoted. */
  quote: string
  /**
   * How a quote inside a field is escaped: by doubling it, or with a backslash. `c-style` is PostgreSQL's text format, in which \n and the
   * like also stand for control characters, and \N is null.
   */
  escape: 'double' | 'backslash' | 'c-style'
  /** True if a backslash is an escape character only inside quoted fields, and is literal text elsewhere. */
  escapeInQuotes?: boolean
  /** Whether a space after the delimiter is part of the delimiter. If the delimiter is a space, consecutive spaces count as one. */
  spaceAfter: boolean
  /** The prefix of lines to ignore. Empty if there is none. */
  comment: string
  header: boolean
  /** The number of physical lines before the header, or before the data if there is no header. */
  skip: number
  encoding: string
}

export const MAX_RECORD_BYTES = 20 * 2 ** 20
/** The maximum number of bytes that are read from the start of a record to find its end. */
export const MAX_WINDOW_BYTES = MAX_RECORD_BYTES + 4096
export const MAX_COLUMNS = 25_000
/** The maximum number of fields in one batch. */
export const MAX_BATCH_FIELDS = 1 << 22
/**
 * The byte offset at which the scratch region of a reader's buffer starts. The input text lies before it; rewritten rows and unescaped
 * fields are stored from it on.
 */
export const SCRATCH_OFFSET = 2 * MAX_WINDOW_BYTES
export const BUFFER_BYTES = 4 * SCRATCH_OFFSET + 4 * MAX_BATCH_FIELDS
