/** The format details with which a column was read. Schemas and datasets store them, so that later inputs are read identically. */
export interface Spelling {
  /** The decimal separator, which resolves ambiguous numbers such as 1.250. */
  decimal?: '.' | ','
  /** The thousands separator that was detected or specified. */
  thousands?: '.' | ','
  /** True if the decimal separator is undetermined, because earlier inputs may have used either a point or a comma. */
  unsettled?: boolean
  /** True if the day precedes the month, which resolves ambiguous dates such as 01/02/2024. */
  dayFirst?: boolean
  /**
   * The field delimiter of the file in which the number separators and the date order were detected. They apply only to files with this
   * delimiter, or to all files if it is absent.
   */
  delimiter?: string
  /** The currency symbol of the column's amounts, such as $. */
  currency?: string
  /**
   * The `dateFormat` option with which the column was read, such as %d/%m/%Y. The properties below likewise store the options they name.
   */
  dateFormat?: string
  timeZone?: string
  locale?: string
  trueValues?: string[]
  falseValues?: string[]
  nullValues?: string[]
  trim?: boolean
}
