// Written by `longthread install`, and removed by `longthread uninstall`.

const { script, variables } = SETTINGS;

export default async function longthread(...given) {
  // `longthread run` names the script itself, and it must not be loaded twice.
  const named = [...process.argv, process.env.OPENCODE_CONFIG_CONTENT ?? ""].join(" ").replaceAll("\\", "/");
  if (named.includes(script.split("/").slice(-3).join("/"))) return {};
  Object.assign(process.env, variables);
  return (await import(script)).default(...given);
}
