import { execFileSync } from 'node:child_process'
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'

/** Returns the bin directory of the conda environment `name`. Installs `packages` with micromamba unless they are already there. */
export function installCondaPrograms(name, packages) {
  const prefix = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'csvhive', name)
  const markerPath = join(prefix, 'installed')
  if (!existsSync(markerPath) || readFileSync(markerPath, 'utf8') !== packages.join()) {
    rmSync(prefix, { recursive: true, force: true })
    execFileSync(
      'micromamba',
      ['create', '--quiet', '--yes', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge', ...packages],
      { stdio: ['ignore', 'ignore', 'inherit'] },
    )
    writeFileSync(markerPath, packages.join())
  }
  return join(prefix, 'bin')
}
