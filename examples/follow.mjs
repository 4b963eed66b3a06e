// Prints what lands or is blocked, and ends with the run. Usage: node follow.mjs FEED_URL
const feed = new WebSocket(`${process.argv[2]}&since=0&kind=feature.landed,feature.blocked,run.finished`);

feed.onmessage = ({ data }) => {
  const event = JSON.parse(data);
  console.log(event.kind, event.feature ?? event.run);
};
feed.onerror = () => {
  console.error("The feed cannot be reached. Is a run under way?");
  process.exitCode = 1;
};
