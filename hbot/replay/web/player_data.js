// An observed player's statistics, goals and decisions.

const MASK_FADE_LOOPS = 48;
const WAIT_COLOR = "#66748c";
const OPTION_COLORS = [
  "#5fd8f0", "#ffd166", "#b79cff", "#ff9f6e", "#5ee6a0", "#ff8fc7", "#b8e06a", "#6ea8ff", "#e8e3d3", "#e07be0", "#d9a05b",
];

function zipFields(fields, row) {
  const object = {};
  for (let index = 0; index < fields.length; index++) object[fields[index]] = row[index];
  return object;
}

/** Set each entry's `endLoop` to the loop of the next one. */
function setEndLoops(entries, lastLoop) {
  entries.forEach((entry, index) => (entry.endLoop = entries[index + 1]?.loop ?? lastLoop));
  return entries;
}

/** Return undefined for an action whose probability is not stored. */
const getProbability = (decision, action) => decision.probabilities?.[decision.actions?.indexOf(action) ?? action];

class PlayerData {
  constructor(payload, id, lastLoop) {
    const player = payload.players[id - 1];
    Object.assign(this, { id, name: payload.player_names[id - 1], color: payload.unit_colors[`player ${id}`] });
    Object.assign(this, {
      masks: player.masks,
      maskChanges: payload.mask_changes[id - 1],
      decisions: player.decisions,
    });
    this.buildOrder = player.build_order;
    this.supplyBlocks = player.supply_blocks.map(([loop, endLoop]) => ({ loop, endLoop }));
    this.frameStats = payload.frames.map(({ loop, stats: rows }) => {
      const stats = zipFields(payload.stat_fields, rows[id - 1]);
      return Object.assign(stats, { loop, income: stats.mineral_income + stats.gas_income });
    });
    this.optionDecisions = this.decisions.filter((decision) => decision.choice > 0);
    this.winEstimates = this.decisions.filter((decision) => "win_probability" in decision);

    // The controller's actions, indexed by a decision's `choice`: the wait action, then the options.
    this.actions = player.option_times.map(({ name, scripted }, index) => ({ index, name, isScripted: scripted }));
    // Among many options, those that run get distinct colors first.
    const usedActions =
      this.actions.length > OPTION_COLORS.length ? this.optionDecisions.map(({ choice }) => this.actions[choice]) : [];
    [...new Set([...this.actions.slice(0, 1), ...usedActions, ...this.actions])].forEach((action, rank) => {
      action.color = rank ? OPTION_COLORS[(rank - 1) % OPTION_COLORS.length] : WAIT_COLOR;
    });

    const getGoals = (channel) =>
      setEndLoops(
        player.goals.filter((goal) => goal.channel === channel),
        lastLoop,
      );
    this.goals = getGoals(undefined);
    this.channels = (player.channels.length ? player.channels : [""])
      .map((name, index) => {
        const decisions = setEndLoops(
          this.decisions.filter((decision) => (decision.channel ?? 0) === index),
          lastLoop,
        );
        return { name, decisions, goals: getGoals(index) };
      })
      .filter((channel) => channel.decisions.length || channel.goals.length);
  }

  getStats(loop) {
    return findAtLoop(this.frameStats, loop) ?? this.frameStats[0];
  }

  /** Return the mask and its opacity. A state may last one step, so its mask fades out unless another follows. */
  getMask(loop) {
    const index = findIndexAtLoop(this.maskChanges, loop);
    const [previous, current] = [this.maskChanges[index - 1], this.maskChanges[index]];
    if (current?.mask !== null) return [this.masks[current?.mask], 1];
    return [this.masks[previous?.mask], 1 - (loop - current.loop) / MASK_FADE_LOOPS];
  }

  isSupplyBlocked(loop) {
    return findAtLoop(this.supplyBlocks, loop)?.endLoop > loop;
  }
}
