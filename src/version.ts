/** The package's version, hard-coded so that no thread has to read package.json. A test checks that the two are equal. */
export const version = '0.2.0'
