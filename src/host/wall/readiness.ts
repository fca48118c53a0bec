import { errorMessage, PinfoldError } from "../errors.ts";
import { packagePath } from "../package.ts";
import { ownProgramPaths, runConfined } from "./confined.ts";
import { landlockVersion, TRUNCATE_VERSION } from "./landlock.ts";

const READ_OUTSIDE = `
  try { fs.readFileSync(process.argv[1]) } catch (error) { if (error.code === "EACCES") process.exit() }
  console.error("it could read a file outside its wall");
  process.exit(1);`;

/** Confines a program, and sees it start and be refused a file. Says what confined it. */
export async function tryWall(): Promise<string> {
  const version = landlockVersion();
  const argv: [string, ...string[]] = [process.execPath, "-e", READ_OUTSIDE, packagePath("guest/init")];
  await runConfined(argv, { paths: ownProgramPaths() }).catch((error) => {
    throw new PinfoldError(
      `A program cannot be confined: ${errorMessage(error)}`,
      "Pinfold needs a kernel with seccomp filters and Landlock, and a container must allow both.",
    );
  });
  const gap = version < TRUNCATE_VERSION ? ", which before Linux 6.2 does not stop truncation" : "";
  return `seccomp, and Landlock version ${version}${gap}`;
}
