/**
 * The state of the number parser: the decimal and thousands separators, and the last parsed number, which is
 * `sign * (head * 10^tailDigits + tail) * 10^exponent`. `head` holds its leading digits and `tail` the rest.
 */
export interface NumberScan {
  /** The user-supplied decimal and thousands separators as character codes, or 0 if unset. */
  decimal: number
  thousands: number
  /**
   * The character code of the decimal separator to assume for a field such as 1,250, whose separator could also be a thousands separator.
   */
  assumedDecimal: number
  /** The buffer that contains the last parsed number. `view` is a DataView of it, cached between calls. */
  bytes: Uint8Array
  view: DataView
  /** The sign of the last parsed number: 1 or -1. */
  sign: number
  /**
   * The value of the leading digits (at most 15) of the last parsed number. It is NaN or Infinity if the field spells one of those values.
   */
  head: number
  tail: number
  tailDigits: number
  exponent: number
  /** The maximum number of digits seen before (`maxIntegerDigits`) and after (`scale`) the decimal separator. */
  maxIntegerDigits: number
  scale: number
}
