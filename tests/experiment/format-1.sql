-- A study of two scripted participants in format 1, which every release must read. Never regenerate it.
PRAGMA application_id = 1179667534;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE forms (
        participant TEXT NOT NULL REFERENCES participants ON DELETE CASCADE,
        number INTEGER NOT NULL,
        form TEXT NOT NULL,
        answers TEXT NOT NULL,       -- JSON
        result TEXT NOT NULL,        -- JSON
        tab_leaves INTEGER NOT NULL,
        away REAL NOT NULL,          -- seconds
        reloaded INTEGER NOT NULL,
        stored_at TEXT NOT NULL,
        PRIMARY KEY (participant, form, number)
    ) WITHOUT ROWID;
INSERT INTO "forms" VALUES('done',13,'debriefing','{"move_key": "X", "jump_key": "X", "planet_value_plus10": "-20", "planet_value_minus20": "20", "planet_value_0": "-20", "planet_value_plus20": "-10", "planet_value_minus10": "-10", "prob_target_miss": "70", "steps_planned": "varied", "strategy": "none", "miss_in_plans": "none", "strategy_change": "none", "risk_taking": "neither", "feedback": "none"}','{}',0,0.0,0,'2027-01-01T11:27:35.397+00:00');
INSERT INTO "forms" VALUES('done',0,'instructions','{}','{}',0,0.0,0,'2027-01-01T11:27:35.274+00:00');
INSERT INTO "forms" VALUES('done',14,'lottery','{"holt_laury_1": "A", "holt_laury_2": "A", "holt_laury_3": "A", "holt_laury_4": "A", "holt_laury_5": "A", "holt_laury_6": "B", "holt_laury_7": "B", "holt_laury_8": "B", "holt_laury_9": "B", "holt_laury_10": "B"}','{"row": 10, "choice": "B", "die": 4, "prize": "385 tokens"}',0,0.0,0,'2027-01-01T11:27:35.407+00:00');
INSERT INTO "forms" VALUES('done',1,'practice','{}','{}',0,0.0,0,'2027-01-01T11:27:35.283+00:00');
INSERT INTO "forms" VALUES('done',15,'prize','{}','{}',0,0.0,0,'2027-01-01T11:27:35.415+00:00');
INSERT INTO "forms" VALUES('done',5,'quiz','{"key": "X", "best": "20", "value": "-10", "miss": "neighbour", "stop": "no"}','{"attempt": 1, "passed": true, "wrong": []}',0,0.0,0,'2027-01-01T11:27:35.327+00:00');
INSERT INTO "forms" VALUES('done',6,'ready','{}','{}',0,0.0,0,'2027-01-01T11:27:35.335+00:00');
INSERT INTO "forms" VALUES('halfway',0,'instructions','{}','{}',0,0.0,0,'2027-01-01T11:27:35.436+00:00');
INSERT INTO "forms" VALUES('halfway',1,'practice','{}','{}',0,0.0,0,'2027-01-01T11:27:35.444+00:00');
INSERT INTO "forms" VALUES('halfway',5,'quiz','{"key": "M", "best": "20", "value": "-10", "miss": "neighbour", "stop": "no"}','{"attempt": 1, "passed": true, "wrong": []}',0,0.0,0,'2027-01-01T11:27:35.484+00:00');
INSERT INTO "forms" VALUES('halfway',6,'ready','{}','{}',0,0.0,0,'2027-01-01T11:27:35.491+00:00');
CREATE TABLE participants (
        participant TEXT PRIMARY KEY,
        token_hash TEXT NOT NULL,
        move_key TEXT NOT NULL,
        jump_key TEXT NOT NULL,
        points REAL NOT NULL,
        started_at TEXT NOT NULL,
        finished_at TEXT,
        completion_code TEXT,
        position INTEGER NOT NULL DEFAULT 0,  -- the current stage
        number INTEGER NOT NULL DEFAULT 0,    -- responses stored so far
        planet INTEGER,
        reloaded INTEGER NOT NULL DEFAULT 0,
        last_request TEXT,                    -- its digest and its result, to answer a retry
        last_result TEXT
    );
INSERT INTO "participants" VALUES('done','6099a8506e477421e5cbd8ce6a5f7f87361986fc2ee013d12e807213a84a5355','X','M',260.0,'2027-01-01T11:27:35.261+00:00','2027-01-01T11:27:35.416+00:00','QJXUH693',16,16,NULL,0,'a0f2c42a4589594f103074488850845ddd388b6a6ee59c6a642478d58a96b623','{}');
INSERT INTO "participants" VALUES('halfway','43947bc4a446d78ce8ec0f717d88121c1f7da936374f7cd3eaccac29b4fa42cb','M','X',270.0,'2027-01-01T11:27:35.429+00:00',NULL,NULL,11,11,1,0,'7bfd1f8dee0dec9bcfbdb9d9656ae13b816403b1fe265b7fc5609febde8058b3','{"next_state": 1, "reward": -10}');
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL /* JSON */);
INSERT INTO "settings" VALUES('task','"uncertain-planet"');
INSERT INTO "settings" VALUES('design','[{"block": 1, "steps": 3, "planet1": 20, "planet2": -20, "planet3": -20, "planet4": 0, "planet5": 10, "planet6": -10, "uncertain_planet": 3, "move_cost": 0, "jump_cost": 0, "start": 3, "replanning": "none"}, {"block": 2, "steps": 3, "planet1": -10, "planet2": -20, "planet3": 20, "planet4": -20, "planet5": -20, "planet6": 10, "uncertain_planet": 6, "move_cost": 0, "jump_cost": 0, "start": 5, "replanning": "high"}]');
INSERT INTO "settings" VALUES('practice','[{"block": 1, "steps": 3, "planet1": -20, "planet2": 10, "planet3": -20, "planet4": -10, "planet5": 0, "planet6": 0, "start": 1, "uncertain_planet": 6, "move_cost": 0, "jump_cost": 0}]');
INSERT INTO "settings" VALUES('wording','{}');
INSERT INTO "settings" VALUES('bis15_key','""');
INSERT INTO "settings" VALUES('break_every','36');
INSERT INTO "settings" VALUES('flight_ms','600');
INSERT INTO "settings" VALUES('id_parameter','"participant"');
INSERT INTO "settings" VALUES('completion_code','""');
INSERT INTO "settings" VALUES('completion_url','""');
CREATE TABLE steps (
        participant TEXT NOT NULL REFERENCES participants ON DELETE CASCADE,
        practice INTEGER NOT NULL,
        block INTEGER NOT NULL,
        step INTEGER NOT NULL,
        state INTEGER NOT NULL,
        action TEXT NOT NULL,
        next_state INTEGER NOT NULL,
        reward REAL NOT NULL,
        rt REAL NOT NULL,            -- seconds
        tab_leaves INTEGER NOT NULL,
        away REAL NOT NULL,          -- seconds
        reloaded INTEGER NOT NULL,
        stored_at TEXT NOT NULL,
        PRIMARY KEY (participant, practice, block, step)
    ) WITHOUT ROWID;
INSERT INTO "steps" VALUES('done',0,1,1,3,'move',4,0.0,4.89105231367303261436e+00,0,0.0,0,'2027-01-01T11:27:35.344+00:00');
INSERT INTO "steps" VALUES('done',0,1,2,4,'jump',6,-10.0,3.9085407810595507172e+00,0,0.0,0,'2027-01-01T11:27:35.351+00:00');
INSERT INTO "steps" VALUES('done',0,1,3,6,'move',1,20.0,6.38211480902806727044e+00,0,0.0,0,'2027-01-01T11:27:35.361+00:00');
INSERT INTO "steps" VALUES('done',0,2,1,5,'move',1,-10.0,3.37074370887479846103e+00,0,0.0,0,'2027-01-01T11:27:35.369+00:00');
INSERT INTO "steps" VALUES('done',0,2,2,1,'move',2,-20.0,5.03631052896179376432e+00,0,0.0,0,'2027-01-01T11:27:35.376+00:00');
INSERT INTO "steps" VALUES('done',0,2,3,2,'jump',4,-20.0,1.75111958392039945842e+00,0,0.0,0,'2027-01-01T11:27:35.384+00:00');
INSERT INTO "steps" VALUES('done',1,1,1,1,'jump',3,-20.0,5.26419953861595235622e+00,0,0.0,0,'2027-01-01T11:27:35.294+00:00');
INSERT INTO "steps" VALUES('done',1,1,2,3,'move',4,-10.0,8.68431238639392200084e-01,0,0.0,0,'2027-01-01T11:27:35.307+00:00');
INSERT INTO "steps" VALUES('done',1,1,3,4,'move',5,0.0,3.20362857610607720815e+00,0,0.0,0,'2027-01-01T11:27:35.316+00:00');
INSERT INTO "steps" VALUES('halfway',0,1,1,3,'jump',5,10.0,5.40510187847008172212e+00,0,0.0,0,'2027-01-01T11:27:35.498+00:00');
INSERT INTO "steps" VALUES('halfway',0,1,2,5,'move',6,-10.0,4.56535965550631672726e+00,0,0.0,0,'2027-01-01T11:27:35.507+00:00');
INSERT INTO "steps" VALUES('halfway',0,1,3,6,'jump',2,-20.0,6.08595057379325155011e+00,0,0.0,0,'2027-01-01T11:27:35.519+00:00');
INSERT INTO "steps" VALUES('halfway',0,2,1,5,'jump',1,-10.0,5.35900411793187,0,0.0,0,'2027-01-01T11:27:35.527+00:00');
INSERT INTO "steps" VALUES('halfway',1,1,1,1,'move',2,10.0,8.68664455400102220039e+00,0,0.0,0,'2027-01-01T11:27:35.455+00:00');
INSERT INTO "steps" VALUES('halfway',1,1,2,2,'move',3,-20.0,6.38865928678748939972e+00,0,0.0,0,'2027-01-01T11:27:35.466+00:00');
INSERT INTO "steps" VALUES('halfway',1,1,3,3,'move',4,-10.0,7.50695577375911859974e+00,0,0.0,0,'2027-01-01T11:27:35.473+00:00');
COMMIT;
