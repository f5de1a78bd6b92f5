import { hasCurrencySymbol } from '../fields/amount.ts'
import { scanNumber } from '../fields/number.ts'
import { classifyField, makeScanner } from '../fields/scanner.ts'
import { scanTimeOfDay } from '../fields/time-of-day.ts'
import * as T from '../fields/type-flags.ts'

export type FieldKind = 'blank' | 'number' | 'date' | 'boolean' | 'amount' | 'address' | 'code' | 'text'

/** Patterns for missing-value placeholders, and for fields that are stored as text but are implausible as column names. */
const KIND_PATTERNS: [FieldKind, RegExp][] = [
  ['blank', /^(?:[-?.*–—]+|#N\/A)$/],
  ['amount', /^-?[$€£¥] ?-?\d[\d.,]*$|^-?\d[\d.,]* ?[%$€£¥]$|^(?:\(|−|'-)\d+[.,][\d.,]+\)?$|^\d+[.,][\d.,]+-$/],
  ['address', /^(?:[\w.+-]+@[\w-]+\.[\w.-]+|[a-z]+:\/\/[^\s,;|]+|\d+(?:\.\d+){3}|[\da-f]{2,4}(?::[\da-f]{0,4}){3,})$/i],
  ['code', /^(?:[A-Z]{1,4}[-_]?\d{3,}|[\da-f]{8}-[\da-f-]{27}|[\da-f]{24,}|\+?\d+(?:-\d+){2,})$/],
]

const MAX_FIELD_LENGTH = 80
const scanner = makeScanner({})
const bytes = new Uint8Array(MAX_FIELD_LENGTH * 3 + 16)
const encoder = new TextEncoder()

/** Classifies the trimmed `field`, to distinguish data from column names. Codes such as 007 count as numbers, and times of day as dates. */
export function getFieldKind(field: string): FieldKind {
  if (field.length > MAX_FIELD_LENGTH) return 'text'
  const { written } = encoder.encodeInto(field, bytes)
  bytes.fill(0, written, written + 16)
  const typeFlags = classifyField(scanner, bytes, 0, written)
  if (typeFlags === 0 || typeFlags === T.NULL_WORD) return 'blank'
  if (hasCurrencySymbol(scanner.currency)) return 'amount'
  // (5) and 5% have a number's type flags too, but are not plain numbers.
  if (typeFlags & T.NUMBER && (!(typeFlags & T.IRREGULAR) || scanNumber(scanner.number, bytes, 0, written))) return 'number'
  if (typeFlags & T.NOT_FINITE) return 'number'
  if (typeFlags & T.BOOLEAN) return 'boolean'
  if (typeFlags & T.DATE || (scanTimeOfDay(scanner.dateTime, bytes, 0, written) && scanner.dateTime.offset === written)) return 'date'
  return KIND_PATTERNS.find(([, pattern]) => pattern.test(field))?.[0] ?? 'text'
}

/** Returns true if `kind` indicates a typed value, meaning any kind except text and blank. */
export function isTypedKind(kind: FieldKind): boolean {
  return kind !== 'text' && kind !== 'blank'
}
