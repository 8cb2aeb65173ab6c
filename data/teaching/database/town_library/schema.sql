CREATE TABLE author (
  author_id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  country TEXT,
  birth_year INTEGER
);
INSERT INTO author VALUES
  (1, 'Marta Quiroga', 'Chile', 1961),
  (2, 'Tomas Ibarra', 'Chile', 1978),
  (3, 'Ngozi Eze', 'Nigeria', 1978),
  (4, 'Liv Haugen', 'Norway', 1949),
  (5, 'Kenji Mori', 'Japan', 1985),
  (6, 'Ruth Adler', 'Canada', NULL),
  (7, 'Kenji Mori', 'Canada', 1952),
  (8, 'Femi Lawal', 'Nigeria', 1990),
  (9, 'Ines Prado', 'Chile', 1969),
  (10, 'Oskar Vale', NULL, 1973);

CREATE TABLE book (
  book_id INTEGER PRIMARY KEY,
  title TEXT NOT NULL,
  author_id INTEGER NOT NULL REFERENCES author (author_id),
  genre TEXT,
  year INTEGER,
  pages INTEGER
);
INSERT INTO book VALUES
  (1, 'The Salt Road', 1, 'history', 1998, 412),
  (2, 'Winter Harbour', 4, 'mystery', 2004, 288),
  (3, 'A Garden of Clocks', 1, 'fantasy', 2012, 530),
  (4, 'Low Tide', 2, 'poetry', 2015, 96),
  (5, 'The Glass River', 3, 'fantasy', 2019, 365),
  (6, 'Night Ferry', 4, 'mystery', 2011, 288),
  (7, 'Paper Lanterns', 5, 'poetry', 2021, 74),
  (8, 'The Last Orchard', 1, 'mystery', 2018, 320),
  (9, 'Homecoming', 3, 'history', 2008, 455),
  (10, 'Homecoming', 7, 'mystery', 1987, 240),
  (11, 'River of Ash', 6, 'fantasy', 2015, 610),
  (12, 'Copper Hills', 2, 'history', 2022, NULL),
  (13, 'Small Hours', 1, 'poetry', 2001, 110),
  (14, 'The Quiet Witness', 4, 'mystery', 2020, 301),
  (15, 'Letters North', 10, NULL, NULL, 182),
  (16, 'Market Day', 8, 'mystery', 2023, 205);

CREATE TABLE member (
  member_id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  city TEXT,
  age INTEGER
);
INSERT INTO member VALUES
  (1, 'Amy Chen', 'Ashford', 34),
  (2, 'Ben Okafor', 'Ashford', 17),
  (3, 'Carla Ruiz', 'Milton', 62),
  (4, 'Dev Patel', 'Brookside', 34),
  (5, 'Amy Chen', 'Milton', 15),
  (6, 'Elif Kaya', 'Ashford', 48),
  (7, 'Frank Moore', NULL, 71),
  (8, 'Gita Rao', 'Brookside', NULL),
  (9, 'Hugo Lind', 'Ashford', 26),
  (10, 'Iris Novak', 'Milton', 29);

CREATE TABLE loan (
  loan_id INTEGER PRIMARY KEY,
  book_id INTEGER NOT NULL REFERENCES book (book_id),
  member_id INTEGER NOT NULL REFERENCES member (member_id),
  loan_date TEXT NOT NULL,
  fine REAL
);
INSERT INTO loan VALUES
  (1, 2, 1, '2024-01-08', 0.0),
  (2, 5, 2, '2024-01-15', 1.5),
  (3, 3, 1, '2024-02-02', 0.0),
  (4, 5, 3, '2024-02-10', 4.0),
  (5, 6, 3, '2024-02-10', 0.0),
  (6, 1, 6, '2024-03-05', 2.5),
  (7, 5, 5, '2024-03-19', 0.0),
  (8, 4, 4, '2024-04-01', 1.5),
  (9, 8, 1, '2024-04-22', 6.0),
  (10, 2, 7, '2024-05-06', 0.0),
  (11, 11, 2, '2024-05-17', 3.0),
  (12, 14, 3, '2024-06-03', 0.0),
  (13, 5, 1, '2024-06-21', 0.5),
  (14, 9, 6, '2024-07-09', 0.0),
  (15, 7, 4, '2024-07-30', 0.0),
  (16, 2, 6, '2024-08-12', NULL),
  (17, 10, 1, '2024-08-26', NULL),
  (18, 3, 8, '2024-09-02', NULL);
