import type { Dialect } from '../csv/dialect.ts'
import type { Spelling } from '../csv/spelling.ts'

/** The CSV dialect and the columns that `sniff()` detected in an input, in the form that the `schema` option accepts. */
export interface Sniffed {
  dialect?: Partial<Dialect>
  columns: { name: string; inputName?: string; type?: string; reason?: string; spelling?: Spelling }[]
}
