import { type Command, InvalidArgumentError, Option } from 'commander'
import type * as z from 'zod/mini'
import { type OptionMetadata, optionMetadataRegistry } from '../options/option.ts'

type Shape = Record<string, z.core.$ZodType>

/** The names of the boolean options that default to true, and so have a `--no-<name>` command-line flag. */
const negatedOptions = new Set(['header', 'dictionary', 'checksums'])

/** Maps each library option, as written in error messages, to the command-line flag that the CLI prints instead. */
const flagNames = new Map([
  ['header: true', '--header'],
  ['header: false', '--no-header'],
  ['header: [names]', '--names'],
])

/** Adds a flag to `command` for each option in `shape` (Zod schemas by option name) that has help text, under `heading` in `--help`. */
export function addFlags(command: Command, shape: Shape, heading = 'Options:'): void {
  for (const [name, schema] of Object.entries(shape)) {
    const metadata = optionMetadataRegistry.get(schema)
    if (!metadata?.help) continue
    const kebabName = metadata.flag ?? name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)
    const flag = `--${negatedOptions.has(name) ? 'no-' : ''}${kebabName}`
    flagNames.set(name, flag)
    const option = new Option(metadata.form === 'switch' ? flag : `${flag} <${metadata.value}>`, metadata.help).helpGroup(heading)
    if (metadata.form !== 'switch') option.argParser((text: string, previous: unknown) => parseFlag(metadata, text, previous))
    option.attributeName = () => name
    command.addOption(option)
  }
}

/** Makes error messages show the command-line `flag` instead of the library's `option` name. Needed only for flags declared manually. */
export function registerFlagName(option: string, flag: string): void {
  flagNames.set(option, flag)
}

/** Returns the options that the user passed to `command` as flags. Defaults are left to the library. */
export function getUserOptions(command: Command): Record<string, unknown> {
  return Object.fromEntries(Object.entries(command.opts()).filter(([name]) => command.getOptionValueSource(name) === 'cli'))
}

/** Returns `message` with each option name in backticks replaced by its flag. */
export function replaceOptionsWithFlags(message: string): string {
  return message.replace(/`([^`]+)`/g, (quoted, name: string) => flagNames.get(name) ?? quoted)
}

function parseFlag({ form, value }: OptionMetadata, text: string, previous: unknown): unknown {
  if (form === 'number') return /^\d[\d_]*$/.test(text) ? Number(text.replaceAll('_', '')) : text
  if (form === 'list') return [...((previous as string[] | undefined) ?? []), ...splitList(text)]
  if (form === 'pattern' && previous !== undefined && (typeof previous === 'string' || !/^[^%]+=/.test(text))) {
    throw new InvalidArgumentError('Give one pattern for all columns, or NAME=PATTERN for each.')
  }
  if (form === 'pattern' ? !/^[^%]+=/.test(text) : form !== 'pairs') return text
  // A column name may contain "=", so the last one separates. Where the value is free text, as in an HTTP header, the first one does.
  const separatorIndex = value?.endsWith('=value') ? text.indexOf('=') : text.lastIndexOf('=')
  if (separatorIndex < 1) throw new InvalidArgumentError(`Write it as ${value?.toUpperCase()}.`)
  return { ...(previous as object | undefined), [text.slice(0, separatorIndex)]: text.slice(separatorIndex + 1) }
}

/** Splits `text` at commas. An item that contains a comma must be in double quotes. */
export function splitList(text: string): string[] {
  return Array.from(`${text},`.matchAll(/\s*(?:"([^"]*)"|([^,]*?))\s*,/g), (match) => match[1] ?? match[2])
}
