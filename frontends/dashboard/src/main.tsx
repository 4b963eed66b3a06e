import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/components.css";
import "./styles/overlays.css";
import { render } from "preact";
import { TransportContext } from "./api/hooks";
import { ownServer, SocketTransport } from "./api/socket";
import { App } from "./app/App";
import { startRouter } from "./app/router";

const transport = new SocketTransport(ownServer());
transport.connect();
startRouter();
transport.greeting.subscribe((greeting) =>
  render(
    <TransportContext.Provider value={transport}>
      <App cwd={greeting?.project?.root ?? ""} />
    </TransportContext.Provider>,
    document.getElementById("app")!,
  ),
);
