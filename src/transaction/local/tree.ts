import { linkSync, mkdirSync, renameSync } from 'node:fs'
import { join } from 'node:path'
import { CsvhiveError, getSystemCode, quoteForMessage } from '../../error.ts'
import { yieldIfBusy } from '../../event-loop.ts'
import { type Access, applyAccess, intersectAccess, readAccess } from '../../storage/local/access.ts'
import type { Move } from './swap.ts'

/** The permissions of an existing dataset: those of each relative path, and their intersections over all directories and all files. */
export interface ExistingAccess {
  paths: Map<string, Access | undefined>
  directory: Access | undefined
  file: Access | undefined
}

/** Reads the permissions of `files`, which are arrays of path segments under `root`, and of their directories. */
export async function readExistingAccess(root: string, files: string[][]): Promise<ExistingAccess> {
  const directories = [...new Set(files.flatMap((parts) => parts.slice(1).map((_, i) => join(...parts.slice(0, i + 1)))))]
  const paths: ExistingAccess['paths'] = new Map()
  for (const path of [...directories, ...files.map((parts) => join(...parts))]) {
    await yieldIfBusy()
    paths.set(path, readAccess(join(root, path)))
  }
  const accessList = [...paths.values()]
  return {
    paths,
    directory: intersectAccess(accessList.slice(0, directories.length)),
    file: intersectAccess(accessList.slice(directories.length)),
  }
}

/** Creates a hard link `to` for the file `from`. Returns false if that fails, as on a file system without hard links. */
export function tryLink(from: string, to: string): boolean {
  try {
    linkSync(from, to)
    return true
  } catch {
    return false
  }
}

/**
 * The directory tree of a new dataset version, assembled by links and renames without copying any file. A path that the existing dataset
 * lacks gets the intersection of the existing permissions.
 */
export class DatasetTree {
  readonly directories = new Set<string>()
  readonly added: string[] = []
  /** The old and new paths of the retained files that could not be hard-linked into the new dataset version, and must be moved instead. */
  readonly moves: Move[] = []
  readonly #root: string
  readonly #existingAccess: ExistingAccess
  readonly #suffix: string

  /**
   * Creates the directory `root` with the permissions `rootAccess`. Its entries get permissions from `existingAccess`, those of the
   * existing dataset. `suffix` is appended to each file name.
   */
  constructor(root: string, existingAccess: ExistingAccess, rootAccess: Access | undefined, suffix: string) {
    this.#suffix = suffix
    this.#root = root
    this.#existingAccess = existingAccess
    this.#makeDirectory(root, rootAccess)
  }

  async keep(oldRoot: string, from: string[], to: string[]): Promise<void> {
    await yieldIfBusy()
    if (!tryLink(join(oldRoot, ...from), this.#prepareFilePath(to, from))) this.moves.push([join(...from), join(...to)])
  }

  /**
   * Adds the uncommitted file at `stagedPath` to the new dataset at the path segments `to`. A hard link is preferred to a rename, because
   * an interrupted job can then resume from the original.
   */
  async add(stagedPath: string, to: string[]): Promise<void> {
    await yieldIfBusy()
    const path = this.#prepareFilePath(to, to)
    if (!tryLink(stagedPath, path)) renameSync(stagedPath, path)
    applyAccess(path, this.#existingAccess.file)
    this.added.push(path)
  }

  /**
   * Creates the parent directories of the path segments `parts`, with the permissions of the parents of `oldParts` in the existing dataset.
   * Returns the full path for the file.
   */
  #prepareFilePath(parts: string[], oldParts: string[]): string {
    const { paths, directory } = this.#existingAccess
    for (let depth = 1; depth < parts.length; depth++)
      this.#makeDirectory(join(this.#root, ...parts.slice(0, depth)), paths.get(join(...oldParts.slice(0, depth))) ?? directory)
    return join(this.#root, ...parts) + this.#suffix
  }

  #makeDirectory(path: string, access: Access | undefined): void {
    if (this.directories.has(path)) return
    try {
      mkdirSync(path)
    } catch (error) {
      if (getSystemCode(error) !== 'EEXIST') throw error
      const name = quoteForMessage(path.slice(this.#root.length + 1))
      throw new CsvhiveError(
        'LIMIT',
        `This file system ignores letter case or Unicode form, and cannot keep ${name} apart from another partition. Give the values one spelling in a hook.`,
      )
    }
    applyAccess(path, access)
    this.directories.add(path)
  }
}
