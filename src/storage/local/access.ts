import { chmodSync, chownSync, statSync } from 'node:fs'
import { isDeepStrictEqual } from 'node:util'
import { ignoreFailure } from './ignore-failure.ts'

/** The permission bits, owner and group of a file or directory. */
export interface Access {
  mode: number
  uid: number
  gid: number
}

export const OWNER_ONLY = 0o700
const GROUP_MASK = 0o070

/** Returns the permissions of `path`, or undefined if they cannot be read. */
export function readAccess(path: string): Access | undefined {
  const stats = ignoreFailure(() => statSync(path))
  return stats && { mode: stats.mode & 0o7777, uid: stats.uid, gid: stats.gid }
}

/**
 * Returns the first defined item of `accessList`, with only the group and other permissions that every item grants. For an item with a
 * different group, its permissions for others count as its group permissions.
 */
export function intersectAccess(accessList: (Access | undefined)[]): Access | undefined {
  const [first, ...rest] = accessList.filter((access) => access !== undefined)
  const getAllowedMask = ({ mode, gid }: Access): number => (gid === first.gid ? mode : (mode & ~GROUP_MASK) | ((mode & 7) << 3)) | ~0o077
  return first && { ...first, mode: rest.reduce((mode, other) => mode & getAllowedMask(other), first.mode) }
}

/**
 * Applies `access` to `path`, ignoring failures: only root can change the owner, and some file systems have no modes. If the group cannot
 * be set, the actual group gets no more permissions than others have.
 */
export function applyAccess(path: string, access: Access | undefined): void {
  if (!access || isDeepStrictEqual(readAccess(path), access)) return
  ignoreFailure(() => chownSync(path, -1, access.gid))
  ignoreFailure(() => chownSync(path, access.uid, -1))
  const { mode } = intersectAccess([{ ...access, gid: readAccess(path)?.gid ?? access.gid }, access]) as Access
  ignoreFailure(() => chmodSync(path, mode))
}

/** Converts the permissions of `directory` to an upper limit for a file: users who cannot enter it cannot read the files in it. */
export function toFileAccessLimit(directory: Access | undefined): Access | undefined {
  return directory && { ...directory, mode: (directory.mode & 0o111) * 7 }
}
