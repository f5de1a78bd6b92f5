import { CsvhiveError } from '../error.ts'

export type Arrow = typeof import('apache-arrow')

/**
 * Loads apache-arrow. Arrow identifies tables by class and has separate classes for `import` and `require`, so the loader must match the
 * way the user loads Arrow.
 */
export type ArrowLoader = () => Promise<Arrow>

/** Returns a loader that calls `load`, and throws an OPTION error with installation instructions if `load` fails. */
export function createArrowLoader(load: () => Arrow | Promise<Arrow>): ArrowLoader {
  return async () => {
    try {
      return await load()
    } catch (error) {
      throw new CsvhiveError(
        'OPTION',
        'Arrow tables need the package apache-arrow. Run npm install apache-arrow. In a bundle, keep it external.',
        error,
      )
    }
  }
}

/** Loads apache-arrow with `import`. */
export const importArrow = createArrowLoader(
  // The `catch` tells bundlers that the package is optional.
  () => import('apache-arrow').catch((error: unknown) => Promise.reject(error)),
)
