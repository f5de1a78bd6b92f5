/** Returns `items` sorted by `getPath`, comparing digit sequences as numbers in any locale: `part-2` comes before `part-10`. */
export function sortNaturally<T>(items: T[], getPath: (item: T) => string): T[] {
  return items
    .map((item) => ({ item, key: toNaturalKey(getPath(item)) }))
    .sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key))
    .map(({ item }) => item)
}

/** Returns a key for `path` in which digit sequences sort by length first, and a separator sorts before any other character. */
function toNaturalKey(path: string): string {
  return `${path.replace(/[\\/]/g, '\0').replace(/0*(\d+)/g, (_, digits: string) => `0${String.fromCharCode(digits.length)}${digits}`)}\0${path}`
}

/** Returns the sort key for the input file name `name`. As in a file manager, letter case and accents only break ties. */
export function toSortKey(name: string): string {
  return `${name.normalize('NFD').replace(/\p{M}/gu, '').toLowerCase()}\0${name}`
}
