/** Returns `names` with empty names generated, and a numeric suffix added to duplicates and `reserved` names. Ignores case. */
export function makeNamesUnique(names: string[], reserved: string[]): string[] {
  const usedNames = new Set(reserved.map((name) => name.toLowerCase()))
  // A generated name must not collide with the original name of a later column.
  const originalNames = new Set(names.map((name) => name.toLowerCase()))
  const counts = new Map<string, number>()
  return names.map((original, i) => {
    const base = original || `column_${i + 1}`
    let name = base
    let count = counts.get(base.toLowerCase()) ?? 1
    while (usedNames.has(name.toLowerCase()) || (name !== original && originalNames.has(name.toLowerCase()))) name = `${base}_${++count}`
    counts.set(base.toLowerCase(), count)
    usedNames.add(name.toLowerCase())
    return name
  })
}

/** Converts `name` to snake_case ASCII that does not start with a digit. Returns an empty string if no character remains. */
export function cleanName(name: string): string {
  return name
    .replaceAll('ß', 'ss')
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .replace(/([a-z\d])([A-Z])/g, '$1_$2')
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '_')
    .replace(/^_|_$/g, '')
    .replace(/^\d/, '_$&')
}
