/**
 * The type flag of a field that is a number. Type flags are bits that describe a CSV field for type inference. A parser returns them, or 0
 * on failure. They do not depend on the column's current type, so the flags of a whole file are combined with bitwise OR.
 */
export const NUMBER = 1 << 0
/** The type inference bit for a number with a decimal separator or a signed exponent. */
export const FRACTION = 1 << 1
/** The type inference bit for a number that proves that the decimal separator is a point, such as 1.5. DECIMAL_COMMA is for a comma. */
export const DECIMAL_POINT = 1 << 2
export const DECIMAL_COMMA = 1 << 3
/**
 * The type inference bit for a number such as 1.250, whose point could be a decimal or a thousands separator. AMBIGUOUS_COMMA is for 1,250.
 */
export const AMBIGUOUS_POINT = 1 << 4
export const AMBIGUOUS_COMMA = 1 << 5
/** The type inference bit for a field such as 555 123 456 or 192.168.100.200, which is a number only if other fields of its column are. */
export const AMBIGUOUS_GROUPS = 1 << 6
/**
 * The type inference bit for a number with an unsigned exponent and no decimal separator, such as 48213e2, which could be an identifier.
 */
export const BARE_EXPONENT = 1 << 7
/**
 * The type inference bit for an integer whose magnitude exceeds Number.MAX_SAFE_INTEGER. EXCEEDS_INT64 is added if it also exceeds int64.
 */
export const UNSAFE_INTEGER = 1 << 8
export const EXCEEDS_INT64 = 1 << 9
/**
 * The type inference bit for a number in which conversion to a double would alter an integer digit or one of the first two fraction digits.
 */
export const INEXACT = 1 << 10
/** The type inference bit for a number with a fraction, no exponent, and more than 17 significant digits. */
export const EXCEEDS_17_DIGITS = 1 << 11
/** The type inference bit for NaN or an infinity. Such a field counts as a number only if other fields of its column are numbers. */
export const NOT_FINITE = 1 << 12

export const BOOLEAN = 1 << 13

export const DATE = 1 << 14
/** The type inference bit for a field that matches a `dateFormat` of only digits, such as %Y%m%d, and so is also an integer. */
export const DIGIT_DATE = 1 << 15
export const TIME = 1 << 16
export const ZONED = 1 << 17
export const LOCAL = 1 << 18
/** The type inference bit for a time that is more precise than milliseconds. NANOS is added if it is more precise than microseconds. */
export const MICROS = 1 << 19
export const NANOS = 1 << 20
/** The type inference bit for a date outside the years 1678 to 2261, which an int64 timestamp in nanoseconds can hold. */
export const EXCEEDS_NANOS_RANGE = 1 << 21
export const DAY_FIRST = 1 << 22
export const MONTH_FIRST = 1 << 23
export const AMBIGUOUS_ORDER = 1 << 24
/**
 * The type inference bit for a date such as 01/02/2024, with slashes and the year last: the only format that usually has the month first.
 */
export const SLASHES = 1 << 25
export const SHORT_YEAR = 1 << 26
/** The type inference bit for a local time that a change of UTC offset (daylight saving time) skips or repeats in the `timeZone` option. */
export const OFFSET_TRANSITION = 1 << 27

export const NULL_WORD = 1 << 28
/**
 * The type inference bit for a field such as 007, which makes its column a string column, even if it can be parsed, unless the user
 * declared the column's type.
 */
export const IRREGULAR = 1 << 29

/** The type inference bit for a number that proves that a point or a comma is the thousands separator, such as 1.234,5 or 1,234,567. */
export const GROUPED = 1 << 30
/** The type inference bit for a number with two or more digits after a point, the last of them a zero, such as 1.10. */
export const TRAILING_ZERO = 1 << 31

export const DECIMAL_SEPARATORS = DECIMAL_POINT | DECIMAL_COMMA
export const AMBIGUOUS_SEPARATORS = AMBIGUOUS_POINT | AMBIGUOUS_COMMA
export const ORDERS = DAY_FIRST | MONTH_FIRST
