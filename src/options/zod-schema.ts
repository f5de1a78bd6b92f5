import { createListType, type DataType, STRING } from '../columns/types.ts'
import { CsvhiveError } from '../error.ts'

/** The subset of a zod 4 schema that csvhive reads. The schema may come from the caller's own copy of zod. */
export interface ZodType {
  _zod: {
    def: {
      type: string
      format?: string
      coerce?: boolean
      checks?: ZodType[]
      shape?: Record<string, ZodType>
      innerType?: ZodType
      in?: ZodType
      element?: ZodType
      options?: ZodType[]
      getter?: () => ZodType
      catchall?: ZodType
    }
    values?: Set<unknown>
  }
  safeParse(value: unknown): ValidationResult
  safeParseAsync(value: unknown): Promise<ValidationResult>
}

export interface ValidationResult {
  data?: unknown
  error?: { issues: readonly { message: string; path?: readonly unknown[] }[] }
}

/** The properties of a column that follow from its field in a zod schema. */
export interface ColumnHint {
  type: DataType | undefined
  /** The name of the field's zod type without wrappers such as optional, for example `string`. For an array, that of the items. */
  baseType: string
  /** Whether the column's zod schema accepts undefined. */
  acceptsUndefined: boolean
  nullable: boolean
  /** The string literals that the field accepts besides values of its type, as in `z.number().or(z.literal(''))`. */
  stringLiterals: string[]
  /** Whether the column's zod schema uses `z.coerce`, which would turn null into a value such as 0. */
  coerces: boolean
  /** Whether the column's zod schema has a `.catch()` fallback for invalid values. */
  catches: boolean
  /** Whether the column's zod schema is piped into a transform or another schema. */
  isPiped?: boolean
}

const NO_HINT: ColumnHint = {
  type: undefined,
  baseType: '',
  acceptsUndefined: false,
  nullable: false,
  stringLiterals: [],
  coerces: false,
  catches: false,
}

/** Returns true if `schema` is a zod 4 schema. */
export function isZodSchema(schema: object): schema is ZodType {
  return '_zod' in schema
}

/**
 * Returns each field name of `schema` with the column properties (type, nullability, etc.) that it implies. Throws if `schema` is not a zod
 * object.
 */
export function listZodColumns(schema: ZodType): [string, ColumnHint][] {
  const { shape } = getObjectDefinition(schema)
  if (!shape) throw new CsvhiveError('OPTION', '`schema` must be a zod object, with a field for each column that it checks.')
  return Object.entries(shape).map(([name, field]) => [name, getColumnHint(field)])
}

/** Returns true if the zod object `schema` has a catchall, or a field that implies no column type, such as `z.any()`. */
export function readsUndeclaredColumns(schema: ZodType): boolean {
  return getObjectDefinition(schema).catchall !== undefined || listZodColumns(schema).some(([, { type }]) => type === undefined)
}

function getObjectDefinition(schema: ZodType): ZodType['_zod']['def'] {
  let { def } = schema._zod
  while (def.in ?? def.innerType) def = ((def.in ?? def.innerType) as ZodType)._zod.def
  return def
}

/**
 * Returns the column properties (type, nullability, etc.) that the zod type `field` implies. `ancestors` are the enclosing types, which
 * stop the recursion of a lazy type.
 */
function getColumnHint(field: ZodType, ancestors: ZodType[] = []): ColumnHint {
  if (ancestors.includes(field) || ancestors.length > 20) return NO_HINT
  const { def, values } = field._zod
  const getChildHint = (part: ZodType): ColumnHint => getColumnHint(part, [...ancestors, field])
  const inner = def.in ?? def.innerType ?? def.getter?.()
  if (inner) {
    const hint = getChildHint(inner)
    return {
      ...hint,
      nullable: hint.nullable || def.type === 'nullable',
      acceptsUndefined: def.type !== 'nonoptional' && (hint.acceptsUndefined || ['optional', 'default', 'prefault'].includes(def.type)),
      catches: hint.catches || def.type === 'catch',
      isPiped: hint.isPiped || def.in !== undefined,
    }
  }
  if (def.options) return mergeHints(def.options.map(getChildHint))
  if (values) return mergeHints(Array.from(values, getLiteralHint))
  if (def.element) {
    const { type = STRING, baseType } = getChildHint(def.element)
    return { ...NO_HINT, type: createListType(type), baseType }
  }
  const formats = [def.format, ...(def.checks ?? []).map((check) => check._zod.def.format)]
  return { ...NO_HINT, type: getDataType(def.type, formats), baseType: def.type, coerces: def.coerce === true }
}

function getDataType(baseType: string, formats: (string | undefined)[]): DataType | undefined {
  const isInteger = formats.some((format) => format?.includes('int'))
  const types: Record<string, DataType | undefined> = {
    string: STRING,
    template_literal: STRING,
    boolean: { kind: 'boolean' },
    bigint: { kind: formats.includes('uint64') ? 'uint64' : 'int64' },
    number: { kind: formats.includes('int32') ? 'int32' : isInteger ? 'int64' : 'float64' },
    nan: { kind: 'float64' },
    date: { kind: 'timestamp', unit: 'us' },
  }
  return types[baseType]
}

function getLiteralHint(value: unknown): ColumnHint {
  if (value === null || value === undefined) return { ...NO_HINT, nullable: value === null, acceptsUndefined: value === undefined }
  if (typeof value === 'string') return { ...NO_HINT, stringLiterals: [value] }
  return { ...NO_HINT, type: getDataType(typeof value, Number.isInteger(value) ? ['int'] : []), baseType: typeof value }
}

/**
 * Returns the column properties (type, nullability, etc.) of a zod union from those of its `members`. The result has a type if all members,
 * except null and string literals, agree on one.
 */
function mergeHints(members: ColumnHint[]): ColumnHint {
  const hasFlag = (key: 'acceptsUndefined' | 'nullable' | 'coerces' | 'catches'): boolean => members.some((member) => member[key])
  const stringLiterals = members.flatMap((member) => member.stringLiterals)
  const typedMembers = members.filter(({ baseType }) => baseType !== '')
  const cores = new Set(typedMembers.map(({ baseType }) => (baseType === 'nan' ? 'number' : baseType)))
  const types = new Map(typedMembers.map(({ type }) => [JSON.stringify(type), type]))
  const [baseType = ''] = cores.size > 1 ? ['mixed'] : cores
  const numberType: DataType = { kind: typedMembers.some(({ type }) => type?.kind === 'float64') ? 'float64' : 'int64' }
  const type =
    types.size > 1
      ? baseType === 'number'
        ? numberType
        : undefined
      : typedMembers.length
        ? typedMembers[0].type
        : stringLiterals.length
          ? STRING
          : undefined
  return {
    type,
    baseType,
    stringLiterals,
    acceptsUndefined: hasFlag('acceptsUndefined'),
    nullable: hasFlag('nullable'),
    coerces: hasFlag('coerces'),
    catches: hasFlag('catches'),
  }
}
