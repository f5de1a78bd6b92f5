// Reads a dataset into one table. Usage: table.js ROOT
import { readParquet } from 'csvhive'

console.log((await readParquet(process.argv[2])).numRows)
