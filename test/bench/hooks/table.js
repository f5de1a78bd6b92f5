export const processTable = (table) => table
