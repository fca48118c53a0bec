const MAX_BODY_BYTES = 1 << 20;

export class HttpError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function readJson(request) {
  const chunks = [];
  let length = 0;
  for await (const chunk of request) {
    length += chunk.length;
    if (length <= MAX_BODY_BYTES) chunks.push(chunk);
  }
  if (length > MAX_BODY_BYTES) throw new HttpError(413, "The request is too large");
  try {
    return Object(JSON.parse(Buffer.concat(chunks)));
  } catch {
    throw new HttpError(400, "The request is not JSON");
  }
}

export function sendJson(response, status, body) {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}
