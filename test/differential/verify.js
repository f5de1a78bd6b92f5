// Compares the files and the result of a build with the model's expected outcome.
import { inspect, isDeepStrictEqual } from 'node:util'
import { readDataFiles, readRejectsFiles } from './read-output.js'

const formatValue = (value) => inspect(value, { maxStringLength: 200, maxArrayLength: 30, breakLength: Number.POSITIVE_INFINITY })

function assertEqual(label, actual, expected) {
  if (!isDeepStrictEqual(actual, expected)) throw new Error(`${label}: expected ${formatValue(expected)}, got ${formatValue(actual)}.`)
}

function verifyDataFiles(files, { columns, rowsByFile }) {
  for (const { key, columns: actualColumns, rows } of files) {
    assertEqual(`Columns of file ${key}`, actualColumns, columns)
    const expectedRows = rowsByFile.get(key) ?? []
    assertEqual(`Row count of file ${key}`, rows.length, expectedRows.length)
    for (const [rowIndex, row] of rows.entries()) {
      const expectedRow = expectedRows[rowIndex]
      const index = row.findIndex((value, columnIndex) => !Object.is(value, expectedRow[columnIndex]))
      if (index >= 0) assertEqual(`File ${key}, row index ${rowIndex}, column ${columns[index].name}`, row[index], expectedRow[index])
    }
  }
  const actualKeys = files.filter(({ rows }) => rows.length).map(({ key }) => key)
  assertEqual('Non-empty files', actualKeys.toSorted(), [...rowsByFile.keys()].sort())
}

/** Readers take files in path order, so within a partition that must be the order of the chunk numbers. */
function verifyFileOrder(files) {
  const lastChunkNumbers = new Map()
  for (const { key } of files) {
    const segments = JSON.parse(key)
    const [chunkNumber, partition] = [segments.pop(), String(segments)]
    const lastChunkNumber = lastChunkNumbers.get(partition) ?? 0
    if (chunkNumber <= lastChunkNumber) throw new Error(`File ${key} follows chunk ${lastChunkNumber} in path order.`)
    lastChunkNumbers.set(partition, chunkNumber)
  }
}

function verifyRejectsFiles(files, { rejectsByHeader }, isOrdered) {
  assertEqual('Headers of the rejects files', files.map(({ header }) => header).sort(), [...rejectsByHeader.keys()].sort())
  for (const { path, header, records } of files) {
    const [actual, expected] = [records, rejectsByHeader.get(header)].map((list) => (isOrdered ? list : list.toSorted()))
    assertEqual(`Record count of ${path}`, actual.length, expected.length)
    for (const [index, record] of actual.entries()) assertEqual(`Record at index ${index} of ${path}`, record, expected[index])
  }
}

function verifyResult(result, expected, dataFiles, rejectsFiles) {
  assertEqual('result.rows', result.rows, expected.rowCount)
  assertEqual('result.rowCounts', result.rowCounts, { inserted: expected.rowCount, updated: 0, deleted: 0, unchanged: 0 })
  assertEqual('result.rejected.rows', result.rejected.rows, expected.rejectedRowCount)
  assertEqual('result.rejected.files', result.rejected.files.toSorted(), rejectsFiles.map(({ path }) => path).sort())
  assertEqual(
    'result.chunks',
    result.chunks.map(({ path, rows }) => `${path} ${rows}`).sort(),
    dataFiles.map(({ path, rows }) => `${path} ${rows.length}`).sort(),
  )
  const rows = [...expected.rowsByFile.values()].flat()
  for (const [columnIndex, { name }] of expected.columns.entries()) {
    const nullCount = rows.filter((row) => row[columnIndex] === null).length
    assertEqual(`Null count of ${name} in result.columns`, result.columns.find((column) => column.name === name)?.nulls, nullCount)
  }
}

/** Throws at the first difference between `expected` and the dataset at `root`, its rejects files or `result`. */
export async function verifyBuild(scenario, root, result, expected) {
  const dataFiles = await readDataFiles(root)
  const rejectsFiles = readRejectsFiles(root)
  verifyDataFiles(dataFiles, expected)
  verifyFileOrder(dataFiles)
  // Within a batch, the rows that fail a zod schema are written after the malformed ones.
  verifyRejectsFiles(rejectsFiles, expected, !scenario.schema)
  verifyResult(result, expected, dataFiles, rejectsFiles)
}
