// A silhouette for each unit type. It faces north, spans -10 to 10, and is mirrored about x = 0.
// A glyph maps fill colors to SVG paths, in drawing order. `team` is the owner's color.

const GLYPH_COLORS = { white: "#f4f7fb", dark: "#141a24", green: "#9dff3c", violet: "#d9a6ff", gold: "#ffcf4a", cyan: "#8dfcff" };
const drawDisc = (x, y, radius) => `M${x} ${y - radius}a${radius} ${radius} 0 1 1 0 ${2 * radius}a${radius} ${radius} 0 1 1 0 ${-2 * radius}`;

const GLYPHS = {
  // Terran: straight edges and gun barrels.
  SCV: { team: "M0-4H3V-9H7V7H0z", dark: "M0-2H3V2H0z" },
  MULE: { gold: "M0-4H3V-9H7V7H0z", team: "M0-2H4V4H0z" },
  Marine: { white: "M0-11H1.6V0H0z", team: drawDisc(0, 2, 7) },
  Marauder: { white: "M4-10H8V0H4z", team: "M0-4H6L9-1V5L5 8H0z", dark: drawDisc(0, 2, 2.6) },
  Reaper: { gold: "M3 4H8L5.5 11z", team: "M0-10L8 5H0z" },
  Ghost: { white: "M0-12H1V0H0z", team: "M0-5L8 2L0 10z", cyan: drawDisc(0, 2, 2.2) },
  Hellion: { dark: "M4-6H8V-1H4zM4 3H8V9H4z", team: "M0-10H2.5L5 9H0z", gold: "M0-8H1.3V2H0z" },
  HellionTank: { team: "M0-3H4V-8H9V2L6 8H0z", gold: "M0-9L3-2L0 3z" },
  WidowMine: { white: "M2-2L8-9L9-6L4 0L9 6L8 9L2 2z", team: drawDisc(0, 0, 5.5), dark: drawDisc(0, 0, 2) },
  Cyclone: { team: "M0-8H4L7-4V8H0z", white: "M3-4H9V4H3z", dark: "M0-3H1.5V5H0z" },
  SiegeTank: { team: "M0-6H4V-8H8V9H4V7H0z", dark: "M0-3H4V5H0z", white: "M0-11H1.3V2H0z" },
  SiegeTankSieged: { team: "M0-5H3L8-9L10-7L6-2V2L10 7L8 9L3 5H0z", dark: drawDisc(0, 0, 4.2), gold: "M0-12H1.6V2H0z" },
  Thor: { team: "M0-5H10V4L6 5V8H0z", white: "M6-11H9V-2H6zM2-2H4V9H2z" },
  Medivac: { team: "M0-10L4-7V-4H9V1H4V4H8V9H0z", white: "M0-5H1.5V-1.5H4.5V1.5H1.5V5H0z" },
  VikingFighter: { team: "M0-10L2.5-2L10-6V0L3 5L5 10L0 7z", white: "M0-6L1.4 1L0 3z" },
  VikingAssault: { white: "M6-10H8.5V0H6z", team: "M0-8L3-2H9V4H4V9H0z" },
  Banshee: { team: `M0-10L2.5-6V7L5 10H0z${drawDisc(6, -1, 4)}`, dark: drawDisc(6, -1, 2.2) },
  Liberator: { team: "M0-6L4-3L7-10L10 3L4 8H0z", gold: drawDisc(0, 2, 2.8) },
  Raven: { team: "M0-9L10 5L4 3L0 9z", violet: drawDisc(0, 0, 2.8) },
  Battlecruiser: { team: "M0-10H8V-6L2.5-5V0L7 2V8L3 10H0z", white: "M0 0H1.5V7H0z" },
  // Zerg: curves and claws.
  Drone: { team: "M0-4Q3-4 3-9Q9-5 6 1Q6 8 0 9z", dark: drawDisc(0, 2, 2) },
  Larva: { team: "M0-9Q9 0 0 10z" },
  Egg: { team: "M0-9C10-6 10 9 0 9z", green: "M0-4C4-3 4 5 0 5z" },
  Zergling: { team: "M0-11L3-2L10-6L5 4L0 10z" },
  Baneling: { team: drawDisc(0, 0, 9), green: drawDisc(0, 1.5, 6.2) },
  Roach: { white: "M3-4Q4-8 3-11Q9-8 7-2z", team: "M0-7C11-7 11 7 0 10z", dark: "M0-2H6V-.4H0zM0 3H5V4.6H0z" },
  Ravager: { team: "M0-10L4-6L9-6L7-1L10 4L5 5L0 10z", gold: drawDisc(0, 0, 3.6) },
  Queen: { white: "M2-2L9-10L5 0L10 6L2 3z", team: "M0-10L4-5L3-1Q7 6 0 10z", violet: drawDisc(0, 3.5, 2.6) },
  Hydralisk: { team: "M0-10Q5-9 9 0L3 0Q3 6 0 11z", white: "M0-8L3-3L0-1z" },
  Lurker: { white: "M1-2L8-9L4-1L11 0L4 2L8 9L1 4z", team: "M0-10Q9 0 0 9z" },
  Infestor: { team: `${drawDisc(0, -6, 3.5)}${drawDisc(0, 2.5, 7)}`, violet: `${drawDisc(3, 1, 2)}${drawDisc(0, 6, 2)}` },
  SwarmHost: { team: "M0-8Q10-8 10 3L6 9L4 5L0 9z", green: `${drawDisc(4.5, 0, 2)}${drawDisc(0, -3, 2)}` },
  Locust: { team: "M0-9L9 6L0 2z", green: drawDisc(0, -1, 2) },
  Broodling: { team: "M0-8L8 6L0 3z" },
  Changeling: { team: drawDisc(0, 0, 7), violet: drawDisc(0, 0, 3) },
  Ultralisk: { white: "M4 0Q13-4 2-11Q7-5 2-3z", team: "M0-6L6-2Q9 7 0 10z", dark: "M0-1L3 3L0 7z" },
  Overlord: { team: `${drawDisc(0, -2, 6.5)}M2 3L6 9L3 8L0 10V3z`, dark: drawDisc(3, -2, 1.5) },
  Overseer: { team: `${drawDisc(0, -2, 6.5)}M2 3L6 9L3 8L0 10V3z`, gold: drawDisc(0, -2, 3.4) },
  Mutalisk: { team: "M0-7L2-3Q7-11 11 1Q6-2 2.5 3L0 11z", green: drawDisc(0, -1, 1.6) },
  Corruptor: { team: "M0-10Q9-6 6 1L9 9L3 4L0 11z", violet: drawDisc(0, -3, 2.8) },
  BroodLord: { team: "M0-7Q8-9 11 5Q5 1 2 5L0 11z", white: "M0-4L3 0L0 4z" },
  Viper: { white: "M1-4L10-8L8-2L10 3L1 0z", team: "M0-10Q6-6 2 3L0 11z", violet: drawDisc(0, -4, 1.8) },
  // Protoss: blades and crystals.
  Probe: { team: "M0-8L7 0L7 8L0 4z", dark: drawDisc(0, -1, 2) },
  Zealot: { cyan: "M5 2L6.5-11L9 2z", team: "M0-4L8 1L0 9z" },
  Stalker: { team: "M0-10L3-4L9-6L5 1L9 9L0 5z", white: "M0-4L2.5 0L0 3z" },
  Sentry: { team: "M0-4L9-8L7 3L0 10z", cyan: drawDisc(0, -1, 4) },
  Adept: { team: "M0-10L8 0L0 10z", cyan: "M0-5L4-1L0-2z" },
  HighTemplar: { team: "M0-8Q5-6 9 8L0 5z", violet: drawDisc(0, -2, 3.6) },
  DarkTemplar: { team: "M0-6L7 9L0 6z", green: "M0-11Q9-10 10-1Q6-7 0-7z" },
  Archon: { team: drawDisc(0, 0, 9), cyan: "M0-8L2-2L8 0L2 2L0 8z" },
  Immortal: { gold: "M4-11H7V0H4z", team: "M0-5L9-2V4L5 5L7 10L0 7z", dark: drawDisc(0, 1, 2.4) },
  Colossus: { white: "M1-2L9-9L10-7L3 0L10 7L9 9L1 2z", team: "M0-10L5-2L0 9z", gold: drawDisc(0, -2, 2) },
  Disruptor: { team: "M0-10L9-5V5L0 10z", gold: drawDisc(0, 0, 4.5) },
  DisruptorPhased: { team: drawDisc(0, 0, 9), white: drawDisc(0, 0, 6) },
  Observer: { team: "M0-5L9-2L0 8z", gold: drawDisc(0, -1, 3) },
  WarpPrism: { team: "M0-10L3-3L10 0L3 3L0 10z", cyan: "M0-4L3 0L0 4z" },
  Phoenix: { team: "M0-7L3 0Q8-1 8-10Q13 6 0 8z", cyan: drawDisc(0, 3, 1.6) },
  VoidRay: { team: "M0-2L2.5-11L6 2L3 9H0z", cyan: "M0-8L1.6-2L0 4z" },
  Oracle: { team: "M0-9Q12-5 6 9Q5 3 0 5z", violet: drawDisc(0, -1, 3.6) },
  Tempest: { team: "M0 0Q5 0 4-11Q13 0 4 9H0z", cyan: drawDisc(0, -4, 2.6) },
  Carrier: { team: "M0-11Q8-3 5 7L0 10z", gold: "M2-4L3.5 5L2 6z" },
  Interceptor: { team: "M0-10L8 8L0 4z" },
  Mothership: { team: "M0-10L4-6L9-5L7 1L9 6L4 7L0 10z", gold: drawDisc(0, 0, 4.6), cyan: drawDisc(0, 0, 2.4) },
  MineralShard: { team: "M0-9L6 0L0 9z", white: "M0-5L2 0L0 2z" },
  // Emblems of structures.
  Supply: { team: "M0-9H3V-3H9V3H3V9H0z" },
  Gas: { green: "M0-10Q12 8 0 9z" },
  Turret: { team: drawDisc(0, 2, 6.5), white: "M1.5-10H4V2H1.5z" },
  Upgrade: { team: "M0-10L9-1V3L0-4zM0-1L9 7V11L0 4z" },
};

// A structure's emblem is the unit that it produces or unlocks, or a symbol of its purpose.
const STRUCTURES_BY_EMBLEM = {
  SCV: "CommandCenter OrbitalCommand PlanetaryFortress", Marine: "Barracks", SiegeTank: "Factory", Medivac: "Starport",
  Ghost: "GhostAcademy", Battlecruiser: "FusionCore",
  Drone: "Hatchery Lair Hive", Zergling: "SpawningPool", Baneling: "BanelingNest", Roach: "RoachWarren",
  Hydralisk: "HydraliskDen", Lurker: "LurkerDen", Infestor: "InfestationPit", Mutalisk: "Spire", BroodLord: "GreaterSpire",
  Ultralisk: "UltraliskCavern",
  Probe: "Nexus", Zealot: "Gateway WarpGate", Stalker: "CyberneticsCore", Immortal: "RoboticsFacility", Colossus: "RoboticsBay",
  Phoenix: "Stargate", Carrier: "FleetBeacon", HighTemplar: "TemplarArchive", DarkTemplar: "DarkShrine",
  Supply: "SupplyDepot Pylon", Gas: "Refinery Extractor Assimilator",
  Turret: "Bunker MissileTurret AutoTurret SpineCrawler SporeCrawler PhotonCannon",
  Upgrade: "EngineeringBay Armory EvolutionChamber Forge TwilightCouncil",
};
const MODE_SUFFIXES = /(MP|AP|AG|Burrowed|Flying|Lowered|Rich|Uprooted|Phasing|PhaseShift|SiegeMode|Transport)+$/;

const getBaseName = (typeName) => typeName.replace(MODE_SUFFIXES, "").replace(/^(Changeling).*/, "$1").replace(/.*(Cocoon|Egg)$/, "Egg");

/** Return undefined for a type that has none. */
function findGlyph(typeName) {
  const name = getBaseName(typeName);
  const emblem = Object.keys(STRUCTURES_BY_EMBLEM).find((key) => STRUCTURES_BY_EMBLEM[key].split(" ").includes(name));
  return Object.hasOwn(GLYPHS, emblem ?? name) ? GLYPHS[emblem ?? name] : undefined;
}
