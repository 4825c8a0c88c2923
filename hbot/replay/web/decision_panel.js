// One player's goal, the option on each channel, the controller's output on one channel, and the list of options.

const MAX_LISTED_ACTIONS = 12; // With more, only the most probable are listed.
const TOP_ACTION_COUNT = 5;

const createActionLabel = (action) => [createName(action.name), ...createBadges(action)];

class DecisionPanel {
  constructor(replay, seek) {
    const players = replay.players.filter((player) => player.channels.length || player.goals.length);
    Object.assign(this, { replay, loop: 0 });
    const createCells = (decision) => {
      const [{ color, name }, probability] = [
        this.player.actions[decision.choice],
        getProbability(decision, decision.choice),
      ];
      const detail = decision.state ?? (probability === undefined ? "" : formatPercent(probability));
      return [createName(createSwatch(color), name), createElement("span", "quiet", detail)];
    };
    this.list = new SeekList(replay, getElement("options"), [], createCells, (decision) => {
      this.selectChannelOf(decision);
      seek(decision.loop);
    });
    getElement("decision-panel").hidden = !players.length && replay.battles.length + replay.isDuel > 0;
    const selector = getElement("deciding-player");
    selector.hidden = !replay.isDuel;
    selector.append(...players.map(({ name }) => new Option(name)));
    selector.addEventListener("change", () => this.selectPlayer(players[selector.selectedIndex]));
    this.selectPlayer(players[0] ?? replay.players[0]);
  }

  selectPlayer(player) {
    this.player = player;
    this.channelButtons = (player.channels.length > 1 ? player.channels : []).map((channel) => {
      const label = createName();
      const button = createElement("button", "", createName(channel.name), label);
      button.addEventListener("click", () => this.selectChannel(channel));
      return { channel, button, label };
    });
    getElement("channels").replaceChildren(...this.channelButtons.map(({ button }) => button));
    getElement("current-option").hidden = this.channelButtons.length > 0;
    getElement("goal").hidden = ![player, ...player.channels].some(({ goals }) => goals.length);
    getElement("options-heading").hidden = getElement("options").hidden = !player.optionDecisions.length;
    this.list.setEntries(player.optionDecisions);
    this.selectChannel(player.channels[0]);
  }

  selectChannel(selectedChannel) {
    Object.assign(this, { channel: selectedChannel, decision: null });
    for (const { channel, button } of this.channelButtons) button.ariaPressed = channel === selectedChannel;
    this.render(this.loop);
  }

  selectChannelOf(decision) {
    this.selectChannel(this.player.channels.find((channel) => channel.decisions.includes(decision)));
  }

  render(loop) {
    const { player } = this;
    this.loop = loop;
    const goalTexts = [player, ...player.channels].map(({ goals }) => findAtLoop(goals, loop)?.text).filter(Boolean);
    setText(getElement("goal"), `Goal: ${goalTexts.join("; ") || "none"}`);
    for (const { channel, label } of this.channelButtons)
      setText(label, player.actions[findAtLoop(channel.decisions, loop)?.choice]?.name ?? "");
    const decision = findAtLoop(this.channel?.decisions ?? [], loop);
    if (decision !== this.decision) this.renderDecision((this.decision = decision));
    this.list.render(loop);
  }

  renderDecision(decision) {
    const { actions, decisions } = this.player;
    const [action, placeholder] = [actions[decision?.choice], decisions.length ? "None yet" : "None"];
    getElement("current-option").replaceChildren(...(action ? createActionLabel(action) : [placeholder]));
    const getRank = (entry) => (decision && getProbability(decision, entry.index)) ?? (entry === action ? 1 : 0);
    const rankedActions = actions
      .filter((entry) => entry === action || getRank(entry) > 0)
      .sort((a, b) => getRank(b) - getRank(a));
    setText(getElement("decision-details"), this.describeDecision(decision, rankedActions));
    const listedActions = actions.length > MAX_LISTED_ACTIONS ? rankedActions.slice(0, TOP_ACTION_COUNT) : actions;
    const rows = listedActions.map((entry) => {
      const bar = createElement("div", "");
      Object.assign(bar.style, { width: formatPercent(getRank(entry)), background: entry.color });
      const percent = createElement("span", "", decision?.probabilities ? formatPercent(getRank(entry)) : "");
      const cells = [
        createElement("span", "", ...createActionLabel(entry)),
        createElement("div", "meter", bar),
        percent,
      ];
      return createElement("div", entry === action ? "action selected" : "action", ...cells);
    });
    // A constant height keeps the list below in place.
    while (actions.length > MAX_LISTED_ACTIONS && rows.length < TOP_ACTION_COUNT)
      rows.push(createElement("div", "action"));
    getElement("actions").replaceChildren(...rows);
  }

  describeDecision(decision, rankedActions) {
    if (!this.player.decisions.length) return "This bot ran no hbot hierarchy, so the replay has no decisions.";
    if (!decision) return "The controller has made no decision yet.";
    const { choice, probabilities, value, state, win_probability: winProbability } = decision;
    const sentences = [`Selected at ${this.replay.formatTime(decision.loop)}, loop ${decision.loop}.`];
    if (state !== undefined) sentences.push(`The state machine is in \u201c${state}\u201d.`);
    if (probabilities) {
      const other = rankedActions.find(({ index }) => index !== choice);
      const otherProbability = other ? getProbability(decision, other.index) : 0;
      if (otherProbability > getProbability(decision, choice)) sentences.push(`${other.name} was more probable.`);
      else
        sentences.push(otherProbability >= 0.005 ? `Next most probable: ${other.name}.` : "All others are below 0.5%.");
    }
    if (value !== undefined) sentences.push(`Value\u00a0${value}.`);
    if (winProbability !== undefined) sentences.push(`Chance of winning\u00a0${formatPercent(winProbability)}.`);
    if (sentences.length === 1) sentences.push("This controller outputs no probabilities or value.");
    return sentences.join(" ");
  }
}
