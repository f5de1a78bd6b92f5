import { createHash } from 'node:crypto'
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { join, sep } from 'node:path'

const hashFile = (path) => createHash('sha1').update(readFileSync(path)).digest('hex')

/** Returns the checksum of each file under `root`, except staging files, and of the problems report next to `root`. */
export function takeSnapshot(root) {
  const report = `${root}.problems.jsonl`
  const names = existsSync(root) ? readdirSync(root, { recursive: true }).sort() : []
  const files = names.filter((name) => !name.startsWith('.csvhive') && statSync(join(root, name)).isFile())
  return {
    files: Object.fromEntries(files.map((name) => [name.replaceAll(sep, '/'), hashFile(join(root, name))])),
    report: existsSync(report) ? hashFile(report) : null,
  }
}

/** Returns true if every file of the snapshot `subset` is in `superset` with the same checksum. */
export function isSnapshotSubset(subset, superset) {
  return Object.entries(subset.files).every(([name, checksum]) => superset.files[name] === checksum)
}
