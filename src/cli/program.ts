import { readFileSync } from 'node:fs';
import { Argument, Command, Option } from 'commander';
import { SCOPES } from '../engine/facts/fact.js';
import { NARROWINGS, narrowingWords, QUERIES } from '../reporting/queries/commands.js';
import { packageFile } from '../util/files/package-files.js';
import { registerAnalyze } from './commands/analyze.js';
import { registerExemptions } from './commands/exemptions.js';
import { registerImport } from './commands/import.js';
import { registerNodeTokens } from './commands/node-tokens.js';
import { collect, threadCount, withServiceOptions } from './commands/options.js';
import { registerProfile } from './commands/profile.js';
import { SITES } from './setup/sites.js';

/** Commands are only described here. Each loads its code when run, which keeps `--help` quick. */
export function createProgram(): Command {
  const { version, description } = JSON.parse(readFileSync(packageFile('package.json'), 'utf8'));
  const program = new Command('gpu-waste').description(description).version(version);
  registerSetup(program);
  registerAnalyze(program);
  registerProfile(program);
  registerReports(program);
  registerImport(program);
  registerRules(program);
  registerDryRuns(program);
  registerSlack(program);
  registerExemptions(program);
  registerNodeTokens(program);
  registerStore(program);
  return program;
}

/** The commands that take a site from a first look to a running service. */
function registerSetup(program: Command): void {
  program
    .command('demo')
    .description('watch a simulated cluster, with no Slack, Redis or GPU')
    .option('--url <url>', 'stream the cluster to a running service instead, with GPU_WASTE_AGENT_TOKEN if it is set')
    .action(async ({ url }: { url?: string }) => {
      if (url === undefined) {
        const { runDemo } = await import('../offline/demo/demo.js');
        await runDemo(process.stdin, process.stdout);
      } else {
        const { streamFleet } = await import('../offline/demo/stream.js');
        // When Node is a container's first process, these signals do nothing unless they have a handler.
        for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(0));
        await streamFleet(url, process.env, console.log);
      }
    });

  program
    .command('init')
    .description('write a commented config, and a file of secrets with fresh tokens')
    .addArgument(new Argument('<site>', 'what the site runs').choices(SITES))
    .option('--dir <folder>', 'where to write gpu-waste.yaml and secrets.env', '.')
    .option('--cluster <name>', "the cluster's name, which its agents must give too", 'default')
    .option('--prometheus <url>', "read the exporters' series from this server; it goes with any site")
    .option('--gres-conf <file>', "Slurm's gres.conf, to work out gpuOrder (default: beside this host's slurm.conf)")
    .option('--email-domain <domain>', 'the account user1 is user1@DOMAIN in Slack')
    .option('--channel <id>', "the id of the operators' Slack channel")
    .option('--listen <address>', 'where the service listens (default: :8080, or 127.0.0.1:8080 for prometheus)')
    .option('--data-dir <folder>', "the embedded store's folder (default: data, beside the config)")
    .showHelpAfterError(`Name one of ${SITES.join(', ')}, as in: gpu-waste init slurm --email-domain example.org`)
    .action(async (site, options) => (await import('./setup/init.js')).init(site, options));

  program
    .command('doctor')
    .description('check the config, store, schedulers, sources, signals, Slack, email and owners, and say what to fix')
    .option('-c, --config <file>', "the service's config")
    .option('--url <url>', "the running service, which must then answer (default: the config's listen address)")
    .option('--dm <account>', "also send a test message to a cluster account's owner")
    .option('--email <address>', 'also send a test mail to this address')
    .option('--json', 'print JSON')
    .action(async (options) => (await import('./setup/doctor.js')).doctor(options));

  program
    .command('serve')
    .description('take reports, judge jobs and tell their owners')
    .option('-c, --config <file>', 'the YAML config; without it, every key has its default')
    .action(async (options: { config?: string }) => {
      (await import('../server/v8-settings.js')).tuneV8();
      const { serve } = await import('../server/serve.js');
      await serve(options.config, process.env);
    });
}

const FORMATS = { json: 'print JSON', csv: 'print the tables as CSV', html: 'print one self-contained page' };

function registerReports(program: Command): void {
  for (const { name, cli } of QUERIES) {
    if (!cli) continue;
    const command = program
      .command(name)
      .description(cli.description)
      .argument(...cli.argument);
    if (cli.usage) command.usage(cli.usage);
    for (const narrowing of NARROWINGS) command.option(`--${narrowing.name} <name>`, narrowing.help);
    for (const [format, help] of Object.entries(FORMATS))
      command.addOption(new Option(`--${format}`, help).conflicts(Object.keys(FORMATS).filter((it) => it !== format)));
    withServiceOptions(command.option('-o, --output <file>', 'write to a file instead'));
    command.action(async (words: string | string[], options) => {
      const { printAnswer } = await import('./reports/print-answer.js');
      await printAnswer(name, [words, narrowingWords(options)].flat(), options);
    });
  }

  program
    .command('baseline')
    .description('record a baseline from Prometheus history')
    .argument('[period]', 'such as 14d or 2026-03-01..2026-03-07', '7d')
    .option('-c, --config <file>', "the service's config, for sources.prometheus and ledger.baselineFile")
    .option('--prometheus <url>', "read this server instead of the config's")
    .option('-o, --output <file>', 'the file to write (default: ledger.baselineFile, or baseline.json)')
    .option('--replace', 'overwrite that file')
    .action(async (period: string, options) => {
      const { recordBaseline } = await import('./reports/baseline.js');
      await recordBaseline(period, options, process.env);
    });
}

function withSiteFiles(command: Command): Command {
  return command
    .argument('[paths...]', "the site's rules, overrides and cases: files or folders")
    .option('--config <file>', "take the paths from the service's config too");
}

function registerRules(program: Command): void {
  const rules = program.command('rules').description('list, check and test rules');

  withSiteFiles(rules.command('list'))
    .description('list the rules in their order of root causes')
    .option('--json', 'print JSON')
    .action(async (paths, options) => (await import('./rules.js')).listRules(paths, options));

  rules
    .command('facts')
    .description('list the facts that rules can use')
    .addOption(new Option('--scope <scope>', 'only those of one scope').choices(SCOPES))
    .option('--json', 'print JSON')
    .action(async (options) => (await import('./rules.js')).listFacts(options));

  withSiteFiles(rules.command('check'))
    .description('check rule, override and case files for mistakes')
    .action(async (paths, options) => (await import('./rules.js')).checkRules(paths, options));

  withSiteFiles(rules.command('test'))
    .description('run the cases in NAME.test.yaml files; with no path, the shipped ones')
    .option('--json', 'print JSON')
    .action(async (paths, options) => (await import('./rules.js')).testRules(paths, options));
}

const BACKTEST_EXAMPLES = `
Examples:
  gpu-waste backtest --prometheus http://prometheus:9090 --period 14d
  gpu-waste backtest --config gpu-waste.yaml --sacct jobs.json
  gpu-waste backtest --config gpu-waste.yaml --compare ./changed-rules
  gpu-waste backtest logs/*.csv.gz`;

const INSPECT_EXAMPLES = `
Examples:
  curl -s gpu01:9400/metrics | gpu-waste inspect -
  squeue --json > jobs.json && gpu-waste inspect jobs.json`;

/** The commands that try the service on a site's own data, without running it. */
function registerDryRuns(program: Command): void {
  program
    .command('backtest')
    .description('replay history through the rules and list who would have been messaged; sends nothing')
    .argument('[recordings...]', 'saved logs to replay, instead of Prometheus')
    .option('--prometheus <url>', "read this server instead of the config's")
    .option('--period <period>', 'of Prometheus history, such as 14d or 2026-03-01..2026-03-07 (default: 7d)')
    .option('--sacct <file>', 'the saved output of sacct --json, to name jobs and owners')
    .option('-c, --config <file>', "the service's config, for its sources, rules, grace, exemptions and limits")
    .option('--rules <path>', "a file or folder of the site's rules; may be repeated", collect)
    .option('--compare <path>', "run these in place of the site's rules too, and show the difference", collect)
    .option(
      '--threads <count>',
      'how many judge at once (default: up to 8, as cores and memory allow; 1 for recordings)',
      threadCount,
    )
    .option('--json', 'print JSON, with every message')
    .addHelpText('after', BACKTEST_EXAMPLES)
    .action(async (recordings: string[], options) => {
      const { backtest } = await import('./backtest/backtest.js');
      process.stdout.write(`${await backtest(recordings, options)}\n`);
    });

  program
    .command('inspect')
    .description("show what is read from a saved scrape of a GPU exporter, or from Slurm's JSON")
    .argument('<file>', 'the saved file, or - for standard input')
    .option('-c, --config <file>', "also read the exporters that the service's config describes under sources.formats")
    .option('--json', 'print JSON')
    .addHelpText('after', INSPECT_EXAMPLES)
    .action(async (file: string, { json = false, config }: { json?: boolean; config?: string }) => {
      const { inspect } = await import('./inspect.js');
      process.stdout.write(`${await inspect(file, json, config)}\n`);
    });
}

function registerSlack(program: Command): void {
  const slack = program.command('slack').description('set up the Slack app, and export what people did in it');

  slack
    .command('manifest')
    .description('print the manifest from which to create the Slack app')
    .option('--url <url>', 'where Slack reaches the service, for HTTP mode; without it, Socket Mode')
    .option('--name <name>', 'the name of the app and of its command', 'gpu-waste')
    .option('--private-channels', 'has no effect: the scope for private channels is always included')
    .action(async (options) => {
      const { manifestOf } = await import('../slack/manifest.js');
      console.log(JSON.stringify(manifestOf(options), undefined, 2));
    });

  slack
    .command('check')
    .description('check the tokens, scopes, channels and operators against Slack')
    .option('-c, --config <file>', "the service's config")
    .option('--dm <account>', "also send a test message to a cluster account's owner")
    .action(async (options) => (await import('./setup/checks/slack.js')).printChecks(options));

  const exports = () => import('./slack-exports.js');
  const exportCommand = (name: string, description: string): Command =>
    withServiceOptions(slack.command(name).description(description).option('--json', 'print JSON'));
  const owners = exportCommand('owners', 'list who would be told about each account with running jobs');
  owners.action(async (options) => (await exports()).printOwners(options));
  exportCommand('disputes', 'print each "Wrong diagnosis" as a case for "rules test"')
    .option('--rule <id>', 'only those of one rule')
    .action(async (options) => (await exports()).printDisputes(options));
  const releases = exportCommand('releases', 'print the audit record of released jobs');
  releases.action(async (options) => (await exports()).printReleases(options));
}

const CONFIG_HELP = "the service's config, which names its data folder or Redis settings";

function registerStore(program: Command): void {
  program
    .command('backup')
    .description('save everything stored to one file; the service may keep running')
    .argument('<file>', 'the file to write')
    .option('-c, --config <file>', CONFIG_HELP)
    .action(async (file: string, options: { config?: string }) => {
      const { backupCommand } = await import('../server/store-commands.js');
      console.log(await backupCommand(file, options, process.env));
    });

  program
    .command('restore')
    .description('fill the embedded store, or the Redis in REDIS_URL, from a backup')
    .argument('<file>', 'a file written by backup')
    .option('-c, --config <file>', CONFIG_HELP)
    .option('--replace', 'delete what the store holds now')
    .action(async (file: string, options: { config?: string; replace?: boolean }) => {
      const { restoreCommand } = await import('../server/store-commands.js');
      console.log(await restoreCommand(file, options, process.env));
    });
}
