import { isAbsolute } from 'node:path'
import { formatType } from '../../columns/type-names.ts'
import { type DataType, type Field, isNested, STRING, type TimeUnit } from '../../columns/types.ts'
import { CsvhiveError, quoteForMessage } from '../../error.ts'
import type { HiveTable } from './table.ts'
import { type EngineName, quoteIdentifier, quoteSqlString, toSqlType } from './types.ts'

export interface Ddl {
  statements: string[]
  /** Warnings about data that the SQL query engine cannot read, or reads differently from how it is stored. */
  warnings: string[]
}

const ENGINE_TITLES: Record<EngineName, string> = { athena: 'Athena', trino: 'Trino', spark: 'Spark', duckdb: 'DuckDB' }

/** For each SQL query engine, a pattern that matches the column names that it, or its Hive catalog, would reject or misinterpret. */
const INVALID_NAME: Record<EngineName, RegExp> = { athena: /[,\p{Cc}]|^\s|\s$/u, trino: /,|^\s|\s$/, spark: /\$\{/, duckdb: /\0/ }

/** Returns the statements that register `table` in `engine`. Columns that `engine` cannot read are omitted, with a warning. */
export function generateDdl(table: HiveTable, engine: EngineName): Ddl {
  const title = ENGINE_TITLES[engine]
  const warnings: string[] = []
  const isReadable = ({ name, type }: Field): boolean => {
    const hasType =
      engine === 'duckdb'
        ? !hasLeafType(type, (leafType) => leafType.kind === 'decimal' && leafType.precision > 38)
        : toSqlType(type, engine)
    if (!hasType)
      warnings.push(
        `${title} cannot read ${quoteForMessage(name)}, which is ${formatType(type)}, so it is left out. Build it as another type, with --type.`,
      )
    else if (INVALID_NAME[engine].test(name))
      warnings.push(`${title} cannot have a column named ${quoteForMessage(name)}, so it is left out. Build with --rename.`)
    else return true
    return false
  }
  const columns = table.columns.filter(isReadable)
  if (columns.length === 0) throw new CsvhiveError('SCHEMA', `The table would have no column. ${warnings[0]}`)
  for (const { name, type } of columns) warnings.push(...getTimestampWarnings(name, type, engine))
  const keys = table.keys.map((key) => {
    // Hive catalogs expect their own format for a timestamp in a directory name.
    const isTyped = toSqlType(key.type, engine) && (engine === 'duckdb' || key.type.kind !== 'timestamp')
    if (!isTyped)
      warnings.push(`${title} cannot read the directories of ${quoteForMessage(key.name)} as ${formatType(key.type)}, so that key is text.`)
    return isTyped ? key : { ...key, type: STRING }
  })
  if (engine === 'athena' && !table.location.startsWith('s3://'))
    warnings.push('Athena reads only from S3. Copy the root there, and give its URL with --location.')
  if ((engine === 'spark' || engine === 'trino') && table.location.startsWith('az://'))
    warnings.push('This engine needs the account too. Give abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH with --location.')
  if (engine === 'spark' && [table.name, table.location].some((text) => INVALID_NAME.spark.test(text)))
    throw new CsvhiveError('OPTION', 'Spark takes $ and { for the start of a variable. Give another `name` or `location`.')
  // A catalog allows only letters, digits and underscores in a table name.
  const name = engine === 'duckdb' ? table.name : table.name.replace(/\W/g, '_')
  if (name !== table.name) warnings.push(`${title} cannot have a table named ${quoteForMessage(table.name)}, so it is ${name}.`)
  const readableTable = { ...table, name, columns, keys }
  return {
    statements:
      engine === 'duckdb'
        ? generateDuckdbView(readableTable, columns.length < table.columns.length)
        : generateCatalogTable(readableTable, engine),
    warnings,
  }
}

function hasLeafType(type: DataType, test: (type: DataType) => boolean): boolean {
  return isNested(type) ? type.fields.some((field) => hasLeafType(field.type, test)) : test(type)
}

function getTimestampWarnings(name: string, type: DataType, engine: EngineName): string[] {
  const hasTimestamp = (test: (unit: TimeUnit, isZoned: boolean) => boolean): boolean =>
    hasLeafType(type, (leafType) => leafType.kind === 'timestamp' && test(leafType.unit, leafType.zone !== undefined))
  const isHive = engine === 'athena' || engine === 'trino'
  const isRounded = hasTimestamp((unit, isZoned) => (engine === 'athena' ? unit !== 'ms' : unit === 'ns' && (isHive || isZoned)))
  return [
    ...(isRounded
      ? [`${ENGINE_TITLES[engine]} reads ${quoteForMessage(name)} only to the ${engine === 'athena' ? 'milli' : 'micro'}second.`]
      : []),
    ...(isHive && hasTimestamp((_, isZoned) => isZoned)
      ? [`${ENGINE_TITLES[engine]} reads ${quoteForMessage(name)} as a time in UTC, with no zone.`]
      : []),
  ]
}

/**
 * Returns the SQL that creates a DuckDB view of the table's Parquet files. If `hasOmittedColumns`, the view selects `columns` and `keys` by
 * name instead of `*`. It lists the files at each query, so it needs no refresh after an append.
 */
function generateDuckdbView({ name, location, columns, keys, fileSuffix }: HiveTable, hasOmittedColumns: boolean): string[] {
  const escapeGlob = (text: string): string => text.replace(/[*?[]/g, '[$&]')
  const fileGlob = `${escapeGlob(location)}/${keys.length ? '*=*/'.repeat(keys.length) : '**/'}*${escapeGlob(fileSuffix)}`
  const types = keys.map((key) => `${quoteSqlString(key.name, 'duckdb')}: '${toSqlType(key.type, 'duckdb')}'`)
  const hiveOptions = keys.length ? `, hive_partitioning = true, hive_types = {${types.join(', ')}}` : ', hive_partitioning = false'
  const selected = hasOmittedColumns ? [...columns, ...keys].map((field) => quoteIdentifier(field.name, 'duckdb')).join(', ') : '*'
  return [
    `CREATE VIEW ${quoteIdentifier(name, 'duckdb')} AS\nSELECT ${selected} FROM read_parquet(${quoteSqlString(fileGlob, 'duckdb')}${hiveOptions});`,
  ]
}

/**
 * Returns the SQL statements that create an external table over the Parquet files at `location` in `engine`. If there are partition `keys`,
 * the last statement discovers the partitions, and must be rerun after each append.
 */
function generateCatalogTable({ name, location, columns, keys }: HiveTable, engine: EngineName): string[] {
  const table = quoteIdentifier(name, engine)
  const formatColumnList = (fields: Field[]): string =>
    `(\n${fields.map((field) => `  ${quoteIdentifier(field.name, engine)} ${toSqlType(field.type, engine)}`).join(',\n')}\n)`
  const quotedLocation = quoteSqlString(isAbsolute(location) ? `file://${location}` : `${location}/`, engine)
  const includeIfPartitioned = (text: string): string => (keys.length ? text : '')
  const formatRepairStatement = (statement: string): string[] =>
    keys.length ? [`-- Run this again after each change to the dataset.\n${statement};`] : []
  if (engine === 'athena')
    return [
      `CREATE EXTERNAL TABLE ${table} ${formatColumnList(columns)}${includeIfPartitioned(`\nPARTITIONED BY ${formatColumnList(keys)}`)}\nSTORED AS PARQUET\nLOCATION ${quotedLocation};`,
      ...formatRepairStatement(`MSCK REPAIR TABLE ${table}`),
    ]
  if (engine === 'spark') {
    const partitioning = includeIfPartitioned(`\nPARTITIONED BY (${keys.map((key) => quoteIdentifier(key.name, engine)).join(', ')})`)
    return [
      `CREATE TABLE ${table} ${formatColumnList([...columns, ...keys])}\nUSING PARQUET${partitioning}\nLOCATION ${quotedLocation};`,
      ...formatRepairStatement(`MSCK REPAIR TABLE ${table} SYNC PARTITIONS`),
    ]
  }
  const partitioning = includeIfPartitioned(
    `, partitioned_by = ARRAY[${keys.map((key) => quoteSqlString(key.name.toLowerCase(), engine)).join(', ')}]`,
  )
  const hasTimestamps = columns.some(({ type }) => hasLeafType(type, ({ kind }) => kind === 'timestamp'))
  return [
    ...(hasTimestamps
      ? [
          "-- For a catalog named hive. Each session needs this, or the catalog hive.timestamp-precision.\nSET SESSION hive.timestamp_precision = 'MICROSECONDS';",
        ]
      : []),
    `CREATE TABLE ${table} ${formatColumnList([...columns, ...keys])}\nWITH (format = 'PARQUET', external_location = ${quotedLocation}${partitioning});`,
    ...formatRepairStatement(
      `CALL system.sync_partition_metadata(current_schema, ${quoteSqlString(name.toLowerCase(), engine)}, 'FULL', false)`,
    ),
  ]
}
