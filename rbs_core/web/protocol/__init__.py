"""HTTP connections and WebSockets, on the parsers of httptools and websockets.

The rest of the server uses these parts:

- `server.HttpServer` serves an application on listening sockets, within the bounds in `limits`.
- `exchange.Exchange` is what that application gets: one request, and the way to send a reply that is all in memory.
- `streaming.Stream` lets an ASGI application serve an exchange, with bodies of any size.
- `handshake.Handshake` turns an exchange into a WebSocket.
"""
