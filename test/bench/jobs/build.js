// Builds a dataset through the API. Usage: build.js MODE IN OUT [OPTIONS_AS_JSON]
import { createReadStream } from 'node:fs'
import { buildDataset } from 'csvhive'

const [mode, input, root, options = '{}'] = process.argv.slice(2)
const buildsByMode = {
  plain: () => buildDataset(input, root, JSON.parse(options)),
  stream: () => buildDataset(createReadStream(input), root),
  web: () => buildDataset(ReadableStream.from(createReadStream(input)), root),
}
await buildsByMode[mode]()
