// Prints what lands or is blocked, and ends with the run. Usage: FEED_URL=… node follow.mjs
let seq = 0;

for (let failures = 0; failures < 60; failures++) {
  const feed = new WebSocket(`${process.env.FEED_URL}&since=${seq}&kind=feature.landed,feature.blocked,run.finished`);
  feed.onopen = () => (failures = 0);
  feed.onmessage = ({ data }) => {
    const event = JSON.parse(data);
    console.log(event.kind, event.feature ?? event.run);
    seq = event.seq;
  };
  const { code } = await new Promise((ended) => (feed.onclose = feed.onerror = ended));
  if (code === 1000) process.exit(0); // no run is left
  if (failures === 0) console.error("The feed cannot be reached. Trying again for a minute.");
  await new Promise((later) => setTimeout(later, 1000));
}
process.exit(1);
