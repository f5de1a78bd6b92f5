import { parseAddress } from '../../storage/address.ts'
import type { StoredObject } from '../../storage/bucket/bucket.ts'
import { connectToBucket, type Objects, toKeyPrefix } from '../../storage/bucket/objects.ts'
import { compileKeyPattern } from '../../storage/glob.ts'
import { sortNaturally, toSortKey } from '../../storage/natural-order.ts'
import { createExclusionFilter, mayBeTable, shouldReportSkipped } from '../names.ts'
import type { Origin } from '../origin.ts'
import { createMissingInputError, createNoMatchError, createNoTablesError } from '../paths.ts'
import type { SourceOptions } from '../source.ts'
import { createRangedOrigins } from './ranged.ts'

/** Returns a random-access reader for each object that `path` selects. `path` is the URL of a key, prefix or glob in a storage bucket. */
export async function listObjectOrigins(path: string, options: SourceOptions): Promise<Origin[]> {
  const objects = await connectToBucket(path, options)
  const isExcluded = createExclusionFilter(path, options.isSideFile)
  const { selected, skippedPaths } = await findObjects(objects, path, (key) => isExcluded(objects.getUrl(key)))
  const files = sortNaturally(selected, ({ key }) => toSortKey(key)).map((object) => objects.toRemoteFile(object))
  const origins = createRangedOrigins(files, options, true)
  origins[0].skippedPaths = sortNaturally(skippedPaths, toSortKey).map((key) => objects.getUrl(key.replace(/\/$/, '')))
  return origins
}

async function findObjects(
  objects: Objects,
  path: string,
  isExcluded: (key: string) => boolean,
): Promise<{ selected: StoredObject[]; skippedPaths: string[] }> {
  const { key } = parseAddress(path)
  const pattern = await compileKeyPattern(key)
  const exactMatch = await objects.find(key)
  if (exactMatch?.size) return { selected: [exactMatch], skippedPaths: [] }
  const directories: string[] = []
  const children = await objects.listAll(toKeyPrefix(key), true, directories)
  const getBaseName = (key: string): string => key.replace(/\/$/, '').replace(/.*\//s, '')
  if (children.length || directories.length) {
    const isTable = (key: string): boolean => mayBeTable(getBaseName(key)) && !isExcluded(key)
    const selected = children.filter(({ key }) => isTable(key))
    if (selected.length === 0) throw createNoTablesError(path)
    const skippedKeys = [...children.map(({ key }) => key).filter((key) => !isTable(key)), ...directories]
    return { selected, skippedPaths: skippedKeys.filter((key) => shouldReportSkipped(getBaseName(key))) }
  }
  if (exactMatch) return { selected: [exactMatch], skippedPaths: [] }
  if (!pattern) throw createMissingInputError(path)
  const matches = (await objects.listAll(pattern.prefix, pattern.isShallow, directories)).filter(({ key }) => pattern.matches(key))
  const selected = matches.filter(({ key }) => !isExcluded(key))
  if (selected.length === 0) throw createNoMatchError(path)
  return {
    selected,
    skippedPaths: [
      ...matches.map(({ key }) => key).filter(isExcluded),
      ...directories.filter((directory) => pattern.matches(directory.slice(0, -1))),
    ],
  }
}
