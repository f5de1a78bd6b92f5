export default (rows) => rows
