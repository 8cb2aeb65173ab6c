CREATE TABLE owner (
  owner_id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  city TEXT,
  phone TEXT
);
INSERT INTO owner VALUES
  (1, 'Nora Blake', 'Fairview', '555-0101'),
  (2, 'Omar Haddad', 'Lakeside', '555-0102'),
  (3, 'Priya Nair', 'Fairview', NULL),
  (4, 'Sam Turner', 'Oakdale', '555-0104'),
  (5, 'Sam Turner', 'Fairview', '555-0105'),
  (6, 'Tess Weber', 'Lakeside', '555-0106'),
  (7, 'Uma Silva', NULL, '555-0107'),
  (8, 'Victor Ross', 'Oakdale', NULL);

CREATE TABLE animal (
  animal_id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  species TEXT NOT NULL,
  age INTEGER,
  weight REAL,
  owner_id INTEGER NOT NULL REFERENCES owner (owner_id)
);
INSERT INTO animal VALUES
  (1, 'Biscuit', 'dog', 7, 24.5, 1),
  (2, 'Luna', 'cat', 3, 4.2, 1),
  (3, 'Rex', 'dog', 11, 38.0, 2),
  (4, 'Clover', 'rabbit', 2, 1.8, 3),
  (5, 'Luna', 'dog', 3, 12.0, 4),
  (6, 'Pepper', 'cat', 14, 5.1, 5),
  (7, 'Mango', 'parrot', 21, 0.4, 6),
  (8, 'Shadow', 'cat', NULL, 4.2, 2),
  (9, 'Scout', 'dog', 1, 9.5, 1),
  (10, 'Hazel', 'rabbit', 5, NULL, 6),
  (11, 'Otis', 'dog', 9, 30.5, 7),
  (12, 'Miso', 'cat', 6, 3.6, 3),
  (13, 'Bruno', 'dog', 4, 27.0, 4);

CREATE TABLE vet (
  vet_id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  specialty TEXT,
  hire_year INTEGER
);
INSERT INTO vet VALUES
  (1, 'Alice Romero', 'surgery', 2012),
  (2, 'Bashir Khan', 'dentistry', 2018),
  (3, 'Chloe Martin', 'general', 2018),
  (4, 'Daniel Sato', 'general', 2021),
  (5, 'Eva Berg', 'surgery', 2024),
  (6, 'Farid Aziz', NULL, 2023);

CREATE TABLE visit (
  visit_id INTEGER PRIMARY KEY,
  animal_id INTEGER NOT NULL REFERENCES animal (animal_id),
  vet_id INTEGER NOT NULL REFERENCES vet (vet_id),
  visit_date TEXT NOT NULL,
  reason TEXT,
  cost REAL
);
INSERT INTO visit VALUES
  (1, 1, 3, '2023-09-04', 'checkup', 45.0),
  (2, 3, 1, '2023-10-11', 'injury', 420.0),
  (3, 2, 3, '2023-11-20', 'vaccine', 30.0),
  (4, 6, 2, '2023-12-05', 'teeth', 180.0),
  (5, 3, 3, '2024-01-09', 'checkup', 45.0),
  (6, 4, 4, '2024-01-23', 'vaccine', 25.0),
  (7, 5, 1, '2024-02-14', 'injury', 260.0),
  (8, 1, 4, '2024-03-02', 'vaccine', 35.0),
  (9, 7, 3, '2024-03-18', 'checkup', 60.0),
  (10, 3, 2, '2024-04-07', 'teeth', 210.0),
  (11, 9, 3, '2024-04-29', 'vaccine', 35.0),
  (12, 6, 3, '2024-05-15', 'checkup', 50.0),
  (13, 11, 1, '2024-06-01', 'injury', 150.0),
  (14, 2, 4, '2024-06-19', 'checkup', 40.0),
  (15, 3, 6, '2024-07-08', NULL, 20.0),
  (16, 12, 4, '2024-07-26', 'checkup', NULL);
