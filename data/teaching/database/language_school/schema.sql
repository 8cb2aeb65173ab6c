CREATE TABLE teacher (
  teacher_id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  country TEXT,
  salary INTEGER
);
INSERT INTO teacher VALUES
  (1, 'Lucia Moreno', 'Spain', 42000),
  (2, 'Pierre Girard', 'France', 47000),
  (3, 'Yuki Tanaka', 'Japan', 51000),
  (4, 'Diego Vargas', 'Mexico', 38000),
  (5, 'Claire Petit', 'France', 42000),
  (6, 'Anke Vogel', 'Germany', NULL),
  (7, 'Marco Bruni', NULL, 36000);

CREATE TABLE course (
  course_id INTEGER PRIMARY KEY,
  title TEXT NOT NULL,
  language TEXT NOT NULL,
  fee INTEGER,
  teacher_id INTEGER REFERENCES teacher (teacher_id)
);
INSERT INTO course VALUES
  (1, 'Spanish for Beginners', 'Spanish', 200, 1),
  (2, 'Business Spanish', 'Spanish', 380, 1),
  (3, 'French for Beginners', 'French', 200, 2),
  (4, 'Conversation Club', 'French', 120, 5),
  (5, 'Conversation Club', 'Spanish', 110, 4),
  (6, 'Japanese Writing', 'Japanese', 340, 3),
  (7, 'Business French', 'French', 420, 2),
  (8, 'German Grammar', 'German', 260, 6),
  (9, 'Spanish Cinema', 'Spanish', 150, 1),
  (10, 'Travel Japanese', 'Japanese', NULL, NULL);

CREATE TABLE student (
  student_id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  age INTEGER,
  city TEXT
);
INSERT INTO student VALUES
  (1, 'Adam Clarke', 22, 'Leeds'),
  (2, 'Bella Young', 35, 'York'),
  (3, 'Chris Ewing', 19, 'Leeds'),
  (4, 'Dana Malik', 41, 'Hull'),
  (5, 'Emma Wood', 22, 'York'),
  (6, 'Finn Doyle', 28, 'Leeds'),
  (7, 'Emma Wood', 57, 'Leeds'),
  (8, 'Grace Obi', NULL, 'Hull'),
  (9, 'Harry Lam', 33, NULL),
  (10, 'Isla Grant', 17, 'York'),
  (11, 'Jack Noor', 46, 'Leeds'),
  (12, 'Kate Byrne', 25, 'Bradford');

CREATE TABLE enrollment (
  student_id INTEGER NOT NULL REFERENCES student (student_id),
  course_id INTEGER NOT NULL REFERENCES course (course_id),
  grade INTEGER,
  PRIMARY KEY (student_id, course_id)
);
INSERT INTO enrollment VALUES
  (1, 1, 78),
  (1, 3, 85),
  (1, 6, 91),
  (2, 2, 88),
  (2, 7, 72),
  (3, 1, 64),
  (3, 5, NULL),
  (4, 7, 95),
  (4, 4, 85),
  (5, 1, 92),
  (5, 6, 70),
  (6, 3, 58),
  (6, 8, 81),
  (7, 1, 85),
  (7, 5, 76),
  (8, 6, NULL),
  (9, 2, 67),
  (10, 1, 73),
  (10, 3, 89),
  (1, 4, 80);
