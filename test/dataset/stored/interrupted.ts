import { readFileSync } from 'node:fs'

/** Returns the name and content of each file that 0.2.0 left when it was killed in the commit `name`, with `prefix` before each path in them. */
export function readInterruptedCommit(name: string, prefix: string): [name: string, content: Buffer][] {
  const files = JSON.parse(readFileSync(new URL(`interrupted/${name}.json`, import.meta.url), 'utf8'))
  return Object.entries<{ text?: string; base64?: string }>(files).map(([path, { text, base64 }]) => [
    path,
    text === undefined ? Buffer.from(base64, 'base64') : Buffer.from(text.replaceAll('{prefix}', prefix)),
  ])
}
