//! The end of each command's help, which is also the end of its man page.

pub(super) const TOP: &str = "\
Examples:
  checkjail demo                                  # watch a loop on a sample project
  checkjail init                                  # write checkjail.toml for yours
  checkjail run --agent claude --task 'Fix the parser'

  # Or harden a loop that you already have.
  while checkjail check; [ $? -eq 1 ]; do checkjail exec --as maker -- ./my-agent; done

Words:
  maker    the agent that does the work, in a jail where it can't change your tests
  gate     a command that checks the work: a target must turn green, a guard must stay so
  checker  the second jail, in which the gates run
  lap      one turn of the maker, and the check of it
  seal     the record of your tests as you accepted them

Exit status:
  0    a pass
  1    a failure, or a limit was reached
  2    bad usage or configuration
  3    the seal is broken
  4    a person is needed
  5    checkjail itself failed
  125  the jail can't be built
  130  interrupted";

pub(super) const DEMO: &str = "\
Examples:
  checkjail demo
  checkjail demo --tier landlock                  # as in a container";

pub(super) const INIT: &str = "\
Examples:
  checkjail init
  checkjail init --no-check                       # install nothing, and run no test
  checkjail -C services/api init";

pub(super) const RUN: &str = "\
Examples:
  checkjail run --agent claude --task 'Fix the parser'
  checkjail run --protect tests --gate 'pytest -q' -- ./my-agent '{prompt_file}'
  checkjail run --agent codex --task-file task.md --dry-run
  checkjail run --agent claude --agent codex --task-file task.md
  checkjail run --resume --laps 20 --note 'The test is right; look at the lexer.'";

pub(super) const DIFF: &str = "\
Examples:
  checkjail diff
  checkjail diff | git apply --stat";

pub(super) const PICK: &str = "\
Examples:
  checkjail diff 2 && checkjail pick 2            # after `checkjail run --race 3`";

pub(super) const UNDO: &str = "\
Examples:
  checkjail undo
  checkjail undo --lap 2";

pub(super) const ACCEPT: &str = "\
Examples:
  checkjail diff && checkjail accept              # after a run that ended `review`";

pub(super) const CHECK: &str = "\
Examples:
  checkjail check
  checkjail check --protect tests --gate 'cargo test'
  checkjail check --base origin/main              # judge a pull request";

pub(super) const EXEC: &str = "\
Examples:
  checkjail exec --as maker --protect tests -- ./my-agent
  checkjail exec --as checker -- bash             # look around where the gates run

Exit status:
  The command's own, or 128 plus its signal, or:
  3    the seal is broken
  124  the command timed out
  125  checkjail failed
  126  the command can't be run
  127  the command wasn't found";

pub(super) const SEAL: &str = "\
Examples:
  checkjail seal                                  # you edited a test
  checkjail seal --restore                        # something else did";

pub(super) const RUNS: &str = "\
Examples:
  checkjail runs
  checkjail runs --prune --keep 10";

pub(super) const REPORT: &str = "\
Examples:
  checkjail report
  checkjail report 335304 --html run.html         # the start or end of an id will do";

pub(super) const AUDIT: &str = "\
Examples:
  checkjail audit --path src/parser.py
  checkjail audit --denied --role checker
  checkjail audit --follow                        # beside a run, in another terminal";

pub(super) const EXPLAIN: &str = "\
Examples:
  checkjail explain tests/conftest.py
  checkjail explain ~/.aws/credentials";

pub(super) const VERIFY: &str = "\
Examples:
  checkjail verify receipt.json
  checkjail verify receipt.json --key ci.pub      # one that was signed elsewhere";

pub(super) const HOOK: &str = "\
Examples:
  checkjail hook install claude
  checkjail hook claude                           # what that has the agent call";

pub(super) const INSTALL: &str = "\
Examples:
  checkjail hook install claude
  checkjail hook install codex --protect tests --gate 'npm test'";

pub(super) const AFTER_TOOL: &str = "\
Examples:
  checkjail hook after-tool";

pub(super) const IMPROVE: &str = "\
Examples:
  checkjail improve
  checkjail improve --ack --only 1,3";

pub(super) const DOCTOR: &str = "\
Examples:
  checkjail doctor
  checkjail doctor --agent claude                 # costs a model call or a few
  checkjail doctor --apparmor | sudo tee /etc/apparmor.d/checkjail";

pub(super) const GENERATE: &str = "\
Examples:
  checkjail generate man ~/.local/share/man/man1
  checkjail generate completions fish > ~/.config/fish/completions/checkjail.fish
  checkjail generate schema > checkjail.schema.json";
