import { type Batch, type Column, sliceColumn } from '../columns/column.ts'
import { isSameType } from '../columns/type-names.ts'
import type { DataType, Field } from '../columns/types.ts'
import { makeNullable, widenField } from '../columns/widen.ts'
import { castBatch, castColumn } from './cast.ts'
import { checkUniqueNames } from './column-names.ts'
import { fromValues, isNull } from './from-values.ts'
import { NULL_OBSERVED_TYPE, observeField, resolveObservedType, stripTypeAnnotations } from './observed-types.ts'
import { checkRows, unzipRecords } from './records.ts'
import { RowError } from './row-error.ts'
import type { Row } from './to-rows.ts'
import { LOSSLESS_STYLE, toValues } from './to-values.ts'
import { buildTypedColumn, type ColumnTypeContext, createTypeConflictError } from './typed-column.ts'
import { catchMisfit, ValueMisfit } from './value-misfit.ts'
import { isDate } from './value-stores.ts'

/**
 * The saved state of schema inference. `seen` holds the fields inferred from the rows so far. It is null before the first row, when the
 * schema is `fallback` instead.
 */
interface SavedState {
  seen: Field[] | null
  fallback: Field[]
  supplied?: string[] | undefined
}

/**
 * Infers one schema for a sequence of row arrays or batches, widening its types as they arrive. The schema includes every column whose type
 * the user declared.
 */
export class OutputSchema {
  readonly #declaredTypes: Map<string, DataType>
  readonly #fixedTypes: Map<string, DataType>
  readonly #inputFields: Map<string, Field>
  readonly #optionName: string
  #observedFields: Map<string, Field> | undefined
  #fallbackFields: Field[]
  #fields: Field[] = []
  #keepsNullType = false
  #isEvolving = false
  #suppliedNames = new Set<string>()
  #evolvingNames = new Set<string>()

  /**
   * `declaredTypes` are the column types that the user set with the option `optionName`. `inputFields` are the columns that the rows were
   * derived from. `datasetFields` are the columns of an existing dataset: they fix a column's type, but do not add it to the schema.
   */
  constructor(declaredTypes: Map<string, DataType>, inputFields: Field[] = [], optionName = 'types', datasetFields: Field[] = []) {
    this.#declaredTypes = declaredTypes
    this.#fixedTypes = new Map([...datasetFields.map(({ name, type }) => [name, type] as const), ...declaredTypes])
    this.#inputFields = new Map(inputFields.map((field) => [field.name, field]))
    this.#optionName = optionName
    this.#fallbackFields = inputFields
    this.#updateFields()
  }

  /** The current schema. The same array is returned until the schema changes. */
  get fields(): Field[] {
    return this.#fields
  }

  get hasRows(): boolean {
    return this.#observedFields !== undefined
  }

  /**
   * The names of the columns that the user declared or that occur in some new row. Undefined before the first row, and unless `evolveFrom`
   * initialized the schema from an existing dataset.
   */
  get supplied(): string[] | undefined {
    return this.#suppliedNames.size ? [...new Set([...this.#suppliedNames, ...this.#declaredTypes.keys()])] : undefined
  }

  /**
   * Records that some new rows had the columns `names`. Does nothing unless `evolveFrom` initialized the schema from an existing dataset.
   */
  addSupplied(names: string[]): void {
    if (this.#isEvolving) for (const name of names) this.#suppliedNames.add(name)
  }

  /**
   * The names of the columns that the new data must have: those whose type the user declared, except columns that already exist in a
   * dataset whose schema may evolve.
   */
  get required(): string[] {
    return [...this.#declaredTypes.keys()].filter((name) => !this.#evolvingNames.has(name))
  }

  /**
   * Initializes the schema with `datasetFields`, the columns of an existing dataset, whose types widen only when a new value does not fit.
   * `untypedNames` lists the columns that have had only nulls.
   */
  evolveFrom(datasetFields: Field[], untypedNames: string[]): this {
    const untypedNameSet = new Set(untypedNames)
    const fields = datasetFields.map((field) => (untypedNameSet.has(field.name) ? { ...field, type: NULL_OBSERVED_TYPE } : field))
    this.#isEvolving = true
    this.#evolvingNames = new Set(datasetFields.map(({ name }) => name))
    this.restore({ seen: this.#appendDeclaredFields(fields.map((field) => this.#applyFixedType(field))), fallback: [] })
    return this
  }

  /**
   * Returns the column that `build` creates with the current type of column `name`. Returns undefined if a value does not fit that type,
   * the column has had only nulls, or `evolveFrom` did not initialize the schema from an existing dataset.
   */
  #tryCurrentType(name: string, build: (type: DataType) => Column): Column | undefined {
    const { currentType } = this.#getTypeContext(name)
    return this.#isEvolving && !currentType.allNull ? catchMisfit(() => build(resolveObservedType(currentType))) : undefined
  }

  /** Makes later schema updates keep the null type for a column that has had only nulls, instead of defaulting to string. */
  keepNullType(): void {
    this.#keepsNullType = true
  }

  fromRows(rows: Row[]): Batch {
    checkRows(rows)
    const values = unzipRecords(rows)
    const names = [...values.keys()]
    const columns = names.map((name) => this.buildColumn(name, values.get(name) as unknown[]))
    const batch = { fields: names.map((name, i) => ({ name, type: columns[i].type })), columns, rows: rows.length }
    this.widenToFit(batch)
    return castBatch(batch, this.#fields)
  }

  /**
   * Builds the column `name` from a user's `values`. `getSourceType` returns the type of the input column that a Date came from, if any.
   * `wasGivenNumbers` is true if the user received the input's decimal column `name` as numbers.
   */
  buildColumn(name: string, values: unknown[], getSourceType?: (date: Date) => DataType | undefined, wasGivenNumbers = false): Column {
    const fixedType = this.#fixedTypes.get(name)
    if (fixedType) return this.#withRowErrorContext(name, () => fromValues(values, fixedType))
    const context = { ...this.#getTypeContext(name), wasGivenNumbers }
    const firstValue = getSourceType && context.currentType.allNull ? values.find((value) => !isNull(value)) : undefined
    if (isDate(firstValue)) context.inheritedType = getSourceType?.(firstValue) ?? context.inheritedType
    return (
      this.#tryCurrentType(name, (type) => fromValues(values, type)) ??
      this.#withRowErrorContext(name, () => buildTypedColumn(values, context))
    )
  }

  /** Returns true if the input column `name` would still have `type` in the output schema if its values were passed through unchanged. */
  preservesType({ name, type }: Field): boolean {
    const currentType = this.#getTypeContext(name).currentType
    return isSameType(this.#fixedTypes.get(name) ?? (currentType.allNull ? type : currentType), type)
  }

  hasValues(name: string): boolean {
    return !this.#getTypeContext(name).currentType.allNull
  }

  fromBatch(batch: Batch): Batch {
    checkUniqueNames(batch.fields.map((field) => field.name))
    if (!this.#observedFields && batch.fields.length) this.restore({ seen: null, fallback: batch.fields })
    const columns = batch.fields.map((field, i) => {
      const cast = (type: DataType): Column => castColumn(batch.columns[i], type)
      return this.#tryCurrentType(field.name, cast) ?? this.#withRowErrorContext(field.name, () => cast(this.#applyFixedType(field).type))
    })
    const fields = batch.fields.map((field, i) => ({ ...this.#applyFixedType(field), type: columns[i].type }))
    const typedBatch = { fields, columns, rows: batch.rows }
    this.widenToFit(typedBatch)
    return castBatch(typedBatch, this.#fields)
  }

  /** Returns the inference state as JSON-serializable data for `restore`. */
  save(): unknown {
    const seen = this.#observedFields ? [...this.#observedFields.values()] : null
    return { seen, fallback: seen ? [] : this.#fallbackFields, supplied: [...this.#suppliedNames] } satisfies SavedState
  }

  restore(saved: unknown): void {
    const { seen, fallback, supplied } = saved as SavedState
    this.#suppliedNames = new Set(supplied)
    this.#observedFields = seen ? new Map(seen.map((field) => [field.name, field])) : undefined
    this.#fallbackFields = fallback
    this.#updateFields()
  }

  #updateFields(): void {
    const sourceFields = this.#observedFields
      ? [...this.#observedFields.values()]
      : this.#appendDeclaredFields(this.#fallbackFields.map((field) => this.#applyFixedType(field)))
    const fields = sourceFields.map((field) => ({
      ...field,
      type: this.#keepsNullType ? stripTypeAnnotations(field.type, { kind: 'null' }) : resolveObservedType(field.type),
    }))
    if (JSON.stringify(fields) === JSON.stringify(this.#fields)) return
    checkUniqueNames(fields.map((field) => field.name))
    this.#fields = fields
  }

  #getTypeContext(name: string): ColumnTypeContext {
    return {
      name,
      option: this.#optionName,
      currentType: this.#observedFields?.get(name)?.type ?? NULL_OBSERVED_TYPE,
      inheritedType: this.#inputFields.get(name)?.type,
    }
  }

  #applyFixedType(field: Field): Field {
    const type = this.#fixedTypes.get(field.name)
    return type ? { name: field.name, type } : field
  }

  #appendDeclaredFields(fields: Field[]): Field[] {
    const names = new Set(fields.map((field) => field.name))
    return [...fields, ...Array.from(this.#declaredTypes, ([name, type]) => ({ name, type })).filter(({ name }) => !names.has(name))]
  }

  /** Widens the schema to fit `batch`. A column that is missing from `batch` or from the earlier rows becomes nullable. */
  widenToFit(batch: Batch): void {
    if (batch.rows === 0) return
    this.addSupplied(batch.fields.map(({ name }) => name))
    const previousFields = this.#observedFields
    const changes = batch.fields.flatMap((batchField, i) => {
      const field = observeField(batchField, batch.columns[i])
      const previousField = previousFields?.get(field.name)
      const updatedField = previousField
        ? this.#widenOrThrow(previousField, field, batch.columns[i])
        : previousFields
          ? makeNullable(field)
          : field
      return JSON.stringify(updatedField) === JSON.stringify(previousField) ? [] : [updatedField]
    })
    const batchNames = new Set(batch.fields.map(({ name }) => name))
    for (const field of previousFields?.values() ?? []) if (field.required && !batchNames.has(field.name)) changes.push(makeNullable(field))
    if (previousFields && changes.length === 0) return
    this.#observedFields = previousFields ?? new Map()
    for (const field of previousFields ? changes : this.#appendDeclaredFields(changes)) this.#observedFields.set(field.name, field)
    this.#updateFields()
  }

  #widenOrThrow(previousField: Field, field: Field, column: Column): Field {
    const widened = widenField(previousField, field)
    if (widened) return widened
    const row = column.index?.findIndex((slot) => slot >= 0) ?? 0
    const [value] = toValues(sliceColumn(column, row, row + 1), LOSSLESS_STYLE)
    throw createTypeConflictError(row, value, field.type, previousField.type, this.#getTypeContext(field.name))
  }

  #withRowErrorContext(name: string, build: () => Column): Column {
    try {
      return build()
    } catch (error) {
      if (!(error instanceof ValueMisfit)) throw error
      throw new RowError(error.row, name, `${error.message}. ${this.#formatRemedy(name)}`)
    }
  }

  #formatRemedy(name: string): string {
    if (this.#declaredTypes.has(name) || !this.#fixedTypes.has(name))
      return `Change the value, or give the column a type that holds it in \`${this.#optionName}\`.`
    const inputRemedy = this.#inputFields.has(name) ? " read the input's column as that type with `types`," : ''
    return `The dataset has fixed that type: change the value,${inputRemedy} or set \`evolve\` to widen it.`
  }
}
