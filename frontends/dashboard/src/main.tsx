import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/components.css";
import "./styles/notices.css";
import "./styles/overlays.css";
import { render } from "preact";
import { TransportContext } from "./api/hooks";
import { ownServer, SocketTransport } from "./api/socket";
import { App } from "./app/App";
import { applyTheme } from "./app/preferences";
import { startRouter } from "./app/router";
import { useStore } from "./ui";

const transport = new SocketTransport(ownServer());

let build: string | undefined;
transport.greeting.subscribe((greeting) => {
  build ??= greeting?.page;
  if (build !== greeting?.page) location.reload(); // cohorte was upgraded meanwhile
});
document.addEventListener("visibilitychange", () => document.hidden || transport.connect());

function Root() {
  return (
    <TransportContext.Provider value={transport}>
      <App here={useStore(transport.greeting)?.project?.root ?? null} />
    </TransportContext.Provider>
  );
}

applyTheme();
startRouter();
transport.connect();
render(<Root />, document.getElementById("app")!);
