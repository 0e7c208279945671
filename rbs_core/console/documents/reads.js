/** Null for a document that does not exist. */
export async function readDocument(api, path) {
  try {
    return await api.core("DOCUMENT", { path });
  } catch (error) {
    if (error.code === "NOT_FOUND") return null;
    throw error;
  }
}

/** Whether nothing at all is beneath a collection. */
export async function isEmpty(api, path) {
  const pages = await Promise.all([
    api.core("QUERY_DOCUMENTS", { path, select: [], limit: 1 }),
    api.admin("LIST_ABSENT_PARENTS", { path }),
  ]);
  return pages.every(({ data, _paginationToken }) => !data.length && !_paginationToken);
}
