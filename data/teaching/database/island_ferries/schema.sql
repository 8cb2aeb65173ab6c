CREATE TABLE port (
  port_id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  island TEXT,
  berths INTEGER
);
INSERT INTO port VALUES
  (1, 'Northhaven', 'Skarra', 6),
  (2, 'Gull Point', 'Skarra', 2),
  (3, 'Old Quay', 'Hesta', 3),
  (4, 'Seal Bay', 'Orsa', 2),
  (5, 'Old Quay', 'Orsa', 4),
  (6, 'West Pier', 'Orsa', NULL),
  (7, 'Kelp Cove', 'Lunna', 1);

CREATE TABLE ferry (
  ferry_id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  capacity INTEGER,
  built_year INTEGER,
  fuel TEXT
);
INSERT INTO ferry VALUES
  (1, 'Puffin', 120, 1998, 'diesel'),
  (2, 'Sea Otter', 350, 2009, 'diesel'),
  (3, 'Morning Star', 220, 2016, 'hybrid'),
  (4, 'Kittiwake', 120, 2021, 'electric'),
  (5, 'Island Star', 480, 2013, 'diesel'),
  (6, 'Tern', 60, 2023, 'electric'),
  (7, 'Selkie', 200, NULL, 'hybrid'),
  (8, 'Cormorant', 90, 1985, NULL);

CREATE TABLE crossing (
  crossing_id INTEGER PRIMARY KEY,
  ferry_id INTEGER NOT NULL REFERENCES ferry (ferry_id),
  port_id INTEGER NOT NULL REFERENCES port (port_id),
  day TEXT NOT NULL,
  passengers INTEGER,
  delay_minutes INTEGER
);
INSERT INTO crossing VALUES
  (1, 1, 2, 'Monday', 64, 0),
  (2, 2, 1, 'Monday', 280, 12),
  (3, 3, 3, 'Monday', 150, 5),
  (4, 4, 4, 'Tuesday', 88, 0),
  (5, 2, 1, 'Tuesday', 240, 35),
  (6, 5, 1, 'Wednesday', 410, 20),
  (7, 3, 5, 'Wednesday', 150, 0),
  (8, 1, 3, 'Thursday', 45, 50),
  (9, 2, 5, 'Friday', 330, 8),
  (10, 4, 2, 'Friday', 112, NULL),
  (11, 5, 1, 'Friday', 465, 25),
  (12, 6, 4, 'Saturday', 58, 0),
  (13, 2, 3, 'Saturday', 305, 12),
  (14, 3, 1, 'Saturday', 205, 3),
  (15, 2, 5, 'Saturday', 190, 0),
  (16, 4, 4, 'Sunday', NULL, 15),
  (17, 5, 5, 'Saturday', 390, 40);
